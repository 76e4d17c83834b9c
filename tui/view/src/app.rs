//! The interface's state, and how actions change it.

mod input;
mod timeline;
mod why;

use crate::action::{Action, Screen, SourceAction};
use crate::memory::Memory;
use crate::source::Source;
use crate::{Colours, keys};
use anyhow::{Context, Result, ensure};
use input::Input;
use ratatui::layout::Rect;
use timeline::Timeline;
use wavegrind_model::{self as model, BreakLocation, Debugger, Reason, Reply, Request, What};
use why::Why;

/// From this many columns on, memory lies beside the source.
pub(crate) const WIDE: u16 = 160;

/// What lies over the screen.
pub(crate) enum Overlay {
    Text { title: String, text: String },
    History { title: String, events: Vec<model::Event> },
}

pub struct App {
    pub(crate) debugger: Debugger,
    pub(crate) colours: Colours,
    pub(crate) screen: Screen,
    pub(crate) timeline: Timeline,
    pub(crate) source: Source,
    pub(crate) memory: Memory,
    pub(crate) why: Why,
    /// With the line that is selected, or at the top.
    pub(crate) overlay: Option<(Overlay, usize)>,
    pub(crate) input: Option<Input>,
    /// What the last action said, or why it failed.
    pub(crate) message: Result<String, String>,
    /// As last drawn: what can be clicked, how many rows a page has, and how many columns the screen.
    pub(crate) targets: Vec<(Rect, Action)>,
    pub(crate) page: usize,
    pub(crate) columns: u16,
    earlier_commands: Vec<String>,
    search: String,
    has_quit: bool,
}

fn moved(at: usize, by: isize, count: usize) -> usize {
    at.saturating_add_signed(by).min(count.saturating_sub(1))
}

/// The first index after one that passes a test, going round at the end.
fn next(after: usize, count: usize, test: impl Fn(usize) -> bool) -> Option<usize> {
    (after + 1..count).chain(0..count.min(after + 1)).find(|&index| test(index))
}

impl App {
    /// It starts on the timeline, at what most needs a look.
    pub fn new(debugger: Debugger, colours: Colours) -> Self {
        Self {
            timeline: Timeline::new(&debugger),
            message: Ok(debugger.subject.trace.ending().failures.join("; ")),
            debugger,
            colours,
            screen: Screen::Timeline,
            source: Source::new(),
            memory: Memory::default(),
            why: Why::default(),
            overlay: None,
            input: None,
            targets: Vec::new(),
            page: 1,
            columns: 0,
            earlier_commands: Vec::new(),
            search: String::new(),
            has_quit: false,
        }
    }

    pub(crate) fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Carries out one of the model's commands, as if it had been typed.
    pub fn command(&mut self, line: &str) {
        self.attempt(|app| app.run(line));
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        self.message = Ok(String::new());
        if let Err(error) = work(self) {
            // A motion that fails or is cancelled may have gone part of the way.
            self.debugger.activity.reset();
            if self.screen == Screen::Source {
                _ = self.arrive(Screen::Source);
            }
            self.message = Err(format!("{error:#}"));
        }
    }

    fn run(&mut self, line: &str) -> Result<()> {
        let reply = self.debugger.execute(line)?;
        self.show_reply(line, reply)
    }

    fn send(&mut self, request: Request) -> Result<()> {
        let reply = self.debugger.request(request)?;
        self.show_reply("", reply)
    }

    fn show_reply(&mut self, title: &str, reply: Reply) -> Result<()> {
        self.has_quit = reply.wants_to_quit;
        if reply.has_answer {
            self.show_answer()?;
        } else if reply.has_moved {
            let stays = self.screen == Screen::Memory;
            self.arrive(if stays { Screen::Memory } else { Screen::Source })?;
            // A finding or a difference has its own place on the screen.
            let is_shown = matches!(reply.reason, Reason::Finding(_) | Reason::Difference);
            self.message = Ok(if is_shown { String::new() } else { reply.text.replace('\n', "; ") });
        } else if reply.text.contains('\n') || reply.text.len() > 70 {
            self.overlay = Some((Overlay::Text { title: title.into(), text: reply.text }, 0));
        } else {
            self.message = Ok(reply.text);
        }
        self.read_lanes();
        Ok(())
    }

    /// Shows where the debugger is now. Outside a kernel, the timeline stands in for the source.
    fn arrive(&mut self, screen: Screen) -> Result<()> {
        let command = self.debugger.command();
        if self.selected().is_ok_and(|row| row.command != command) {
            self.go_to_row(self.debugger.timeline.row_of(command))?;
        }
        let line = self.debugger.rerun().map(|rerun| rerun.line()).unwrap_or_default();
        self.source.row = line.row;
        self.source.column = line.column;
        self.screen =
            if screen == Screen::Source && self.debugger.rerun().is_none() { Screen::Timeline } else { screen };
        self.read_lanes();
        self.load_memory()
    }

    pub(crate) fn has_memory_beside(&self) -> bool {
        self.columns >= WIDE && self.source.wants_memory && self.debugger.rerun().is_some()
    }

    fn load_memory(&mut self) -> Result<()> {
        match self.screen {
            Screen::Memory => self.memory.load(&mut self.debugger),
            Screen::Source if self.has_memory_beside() => self.memory.follow_statement(&mut self.debugger),
            _ => Ok(()),
        }
    }

    fn read_lanes(&mut self) {
        let Some(rerun) = self.debugger.rerun() else { return };
        let names = self.debugger.displays.iter().map(String::as_str).chain(rerun.variable_names().into_iter().rev());
        self.source.lanes = names.map(|name| rerun.across_lanes(name)).collect();
    }

    /// Takes the debugger to the timeline's selection, unless it is within that command.
    fn catch_up(&mut self) -> Result<()> {
        let command = self.selected_command()?;
        if self.screen == Screen::Timeline && command != self.debugger.command() {
            self.debugger.request(Request::Command(command))?;
        }
        Ok(())
    }

    fn act(&mut self, action: Action) -> Result<()> {
        if self.overlay.is_some() {
            return self.act_on_overlay(action);
        }
        match action {
            Action::Quit => self.has_quit = true,
            Action::Help => self.overlay = Some((Overlay::Text { title: "Help".into(), text: self.help() }, 0)),
            Action::Show(screen) => self.show(screen)?,
            Action::NextScreen if self.screen == Screen::Timeline && self.debugger.rerun().is_none() => {
                self.show(Screen::Memory)?
            }
            Action::NextScreen => self.show(self.screens()[(self.screen as usize + 1) % self.screens().len()])?,
            Action::Back => self.screen = Screen::Timeline,
            Action::Send(request) => self.catch_up().and_then(|()| self.send(request))?,
            Action::Run(line) => self.catch_up().and_then(|()| self.run(line))?,
            Action::Ask(question, text) => self.input = Some(Input::new(question, text)),
            Action::SearchAgain => self.search_again()?,
            Action::Move(columns, rows) => self.move_by(columns, rows)?,
            Action::Page(pages) if self.screen == Screen::Why => self.page_chain(pages * self.page as isize)?,
            Action::Page(pages) => self.move_by(0, pages * self.page as isize)?,
            Action::Open if self.screen == Screen::Memory => self.open_history()?,
            Action::Open => self.open_row()?,
            Action::NextDifference => self.next_difference()?,
            Action::Writer => {
                let sheet = self.memory.sheet()?;
                let text = self.debugger.visit_writer(&sheet.spot(self.memory.cursor), sheet.scalar)?;
                self.arrive(Screen::Source)?;
                self.message = Ok(text);
            }
            Action::Timeline(action) => self.act_on_timeline(action)?,
            Action::Source(action) => self.act_on_source(action)?,
            Action::Memory(action) => self.memory.act(&mut self.debugger, action)?,
            Action::Why(action) => self.act_on_chain(action)?,
        }
        Ok(())
    }

    /// The last comes once there is a chain to show.
    pub(crate) fn screens(&self) -> &'static [Screen] {
        &Screen::ALL[..Screen::Why as usize + usize::from(self.debugger.chain().is_some())]
    }

    fn show(&mut self, screen: Screen) -> Result<()> {
        if screen == Screen::Why {
            self.chain()?;
            self.screen = screen;
            return Ok(());
        }
        if screen != Screen::Timeline {
            self.catch_up()?;
        }
        if screen == Screen::Source && self.debugger.rerun().is_none() {
            self.debugger.request(Request::Step(model::StepKind::Line, model::Direction::Forward))?;
        }
        self.arrive(screen)
    }

    fn act_on_overlay(&mut self, action: Action) -> Result<()> {
        let Some((overlay, at)) = &mut self.overlay else { return Ok(()) };
        match (action, overlay) {
            (Action::Move(_, rows), _) => *at = at.saturating_add_signed(rows),
            (Action::Page(pages), _) => *at = at.saturating_add_signed(pages * self.page as isize),
            (Action::Open, Overlay::History { events, .. }) if !events.is_empty() => {
                let event = events[(*at).min(events.len() - 1)].clone();
                self.overlay = None;
                self.debugger.visit(&event)?;
                self.arrive(Screen::Source)?;
                self.message = Ok(event.to_string());
            }
            (Action::Back | Action::Quit | Action::Help | Action::Open, _) => self.overlay = None,
            _ => {
                self.overlay = None;
                return self.act(action);
            }
        }
        Ok(())
    }

    fn move_by(&mut self, columns: isize, rows: isize) -> Result<()> {
        match (self.screen, self.debugger.rerun()) {
            (Screen::Why, _) => self.move_in_chain(columns, rows)?,
            (Screen::Memory, _) => self.memory.move_by(columns, rows),
            (Screen::Source, Some(rerun)) if rows == 0 => {
                self.debugger.request(Request::Lane(moved(rerun.lane, columns, rerun.items().len())))?;
                self.read_lanes();
                self.load_memory()?;
            }
            (Screen::Source, Some(rerun)) => self.source.move_by(rerun.listing(rerun.line().file), rows),
            _ => self.timeline.move_by(columns, rows),
        }
        Ok(())
    }

    fn next_difference(&mut self) -> Result<()> {
        ensure!(self.debugger.counterpart.is_some(), "there is no other run; give two traces, or --against");
        if self.screen == Screen::Memory && self.memory.seek(|sheet, index| sheet.differs(index))? {
            return Ok(());
        }
        self.select_next(|row| matches!(row.what, What::Difference { .. }))?.context("the two runs do not differ")
    }

    fn search_again(&mut self) -> Result<()> {
        let wanted = self.search.clone();
        let as_hex = self.memory.as_hex;
        let is_found = match (self.screen, self.debugger.rerun()) {
            (Screen::Memory, _) => {
                self.memory.seek(|sheet, at| sheet.cell(at, as_hex).is_some_and(|cell| cell.text == wanted))?
            }
            (Screen::Source, Some(rerun)) => {
                let listing = rerun.listing(rerun.line().file);
                let column = |row| String::from_utf8_lossy(listing.text(row)).to_lowercase().find(&wanted);
                let found = next(self.source.row, listing.row_count(), |row| column(row).is_some());
                self.source.row = found.unwrap_or(self.source.row);
                self.source.column = found.and_then(column).unwrap_or(self.source.column);
                found.is_some()
            }
            (Screen::Why, _) => self.search_chain(&wanted)?,
            _ => self.search_timeline(&wanted)?,
        };
        ensure!(is_found, "`{wanted}` was not found");
        Ok(())
    }

    fn open_history(&mut self) -> Result<()> {
        let sheet = self.memory.sheet()?;
        let cursor = self.memory.cursor;
        let events = self.debugger.history(&sheet.spot(cursor), sheet.scalar)?;
        ensure!(!events.is_empty(), "nothing touches this element");
        let selected = events.iter().rposition(|event| event.writes && event.command <= self.debugger.command());
        let title = format!("History of {}[{cursor}]: Enter goes there", sheet.name);
        self.overlay = Some((Overlay::History { title, events }, selected.unwrap_or(0)));
        Ok(())
    }

    fn act_on_source(&mut self, action: SourceAction) -> Result<()> {
        let rerun = self.debugger.rerun().context("no kernel is running")?;
        match action {
            SourceAction::PickRow(row, column) => {
                self.source.row = row;
                self.source.column = column;
            }
            SourceAction::ScrollLanes(by) => {
                self.source.lanes_scroll = self.source.lanes_scroll.saturating_add_signed(by)
            }
            SourceAction::ToggleMemory => {
                ensure!(
                    self.columns >= WIDE,
                    "memory fits beside the source from {WIDE} columns on; `m` shows it alone"
                );
                self.source.wants_memory = !self.source.wants_memory;
                self.load_memory()?;
            }
            SourceAction::PickLane(lane) => self.send(Request::Lane(lane))?,
            SourceAction::Wavefront(by) => {
                self.send(Request::Wavefront(moved(rerun.wave(), by, rerun.wave_count())))?
            }
            SourceAction::Group(by) => {
                let group = moved(rerun.group as usize, by, rerun.group_count() as usize);
                self.send(Request::Group(rerun.grid.group_id(group as u64)))?
            }
            SourceAction::ToggleBreakpoint(row) => {
                let file = rerun.line().file;
                let row = row.unwrap_or(self.source.row);
                let place = BreakLocation::Row(rerun.listing(file).id, row);
                let set =
                    self.debugger.breakpoints.lines(rerun).into_iter().find(|(_, at)| (at.file, at.row) == (file, row));
                match set {
                    Some((number, _)) => self.debugger.remove_breakpoint(number),
                    None => self.message = Ok(self.debugger.set_breakpoint(place, None)?.describe()),
                }
            }
        }
        Ok(())
    }

    /// The present screen's keys come first.
    fn help(&self) -> String {
        let others = Screen::ALL.into_iter().filter(|&screen| screen != self.screen).map(Some);
        let mut text = String::new();
        for (name, rows) in [Some(self.screen), None].into_iter().chain(others).map(keys::section) {
            let rows =
                String::from_iter(rows.into_iter().map(|(keys, help)| format!("  {:<10} {help}\n", keys.join(" "))));
            text += &format!("{name}\n{rows}\n");
        }
        text + "`:help` lists the commands. A click selects, and one in the margin sets a breakpoint."
    }
}
