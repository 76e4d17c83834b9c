//! The timeline screen's state, and its actions.

use super::{App, Overlay, moved};
use crate::action::{Screen, TimelineAction};
use anyhow::{Context, Result, ensure};
use wavegrind_findings::Severity;
use wavegrind_model::{Debugger, Filter, Outline, Request, Row, What};

/// The columns by which a key scrolls the details sideways.
const SHIFT: isize = 20;

pub(crate) struct Timeline {
    pub outline: Outline,
    /// The selected entry of the outline.
    pub cursor: usize,
    pub details_scroll: usize,
    /// The columns by which the source in the details is scrolled.
    pub details_shift: usize,
    /// As it was typed.
    pub filter: String,
    is_folded: bool,
}

impl Timeline {
    /// It starts at what most needs a look.
    pub fn new(debugger: &Debugger) -> Self {
        let urgency = |row: &Row| match row.what {
            What::Difference { is_fault: true, .. } => 0,
            What::Finding { severity: Severity::Error, .. } => 1,
            What::Finding { .. } | What::Difference { .. } => 2,
            What::Command { is_launch, .. } => 4 - u8::from(is_launch),
        };
        let first = debugger.timeline.rows.iter().enumerate().min_by_key(|(_, row)| urgency(row));
        let mut outline = debugger.timeline.outline();
        let cursor = outline.reveal(first.map_or(0, |(index, _)| index));
        Self { outline, cursor, details_scroll: 0, details_shift: 0, filter: String::new(), is_folded: true }
    }

    /// The selected row or, of a fold, the first that it hides.
    pub fn row(&self) -> Option<usize> {
        self.outline.row(self.cursor)
    }

    fn select(&mut self, entry: usize) {
        self.cursor = entry;
        self.details_scroll = 0;
        self.details_shift = 0;
    }

    pub fn select_row(&mut self, row: usize) {
        let entry = self.outline.reveal(row);
        self.select(entry);
    }

    pub fn move_by(&mut self, columns: isize, entries: isize) {
        match entries {
            0 => self.details_shift = self.details_shift.saturating_add_signed(columns * SHIFT),
            _ => self.select(moved(self.cursor, entries, self.outline.len())),
        }
    }

    /// The rows that pass the filter, from the one after the cursor round to the cursor's.
    fn rows_from_cursor(&self) -> impl Iterator<Item = usize> {
        let at = self.row();
        let later = self.outline.rows().filter(move |&row| Some(row) > at);
        later.chain(self.outline.rows().take_while(move |&row| Some(row) <= at))
    }
}

impl App {
    pub(super) fn selected(&self) -> Result<&Row> {
        self.timeline.row().and_then(|row| self.debugger.timeline.rows.get(row)).context("the trace is empty")
    }

    /// The selection's command. A finding at the very end has the last.
    pub(super) fn selected_command(&self) -> Result<usize> {
        Ok(self.selected()?.command.min(self.debugger.subject.trace.len().saturating_sub(1)))
    }

    /// Selects a row, and drops a filter that would hide it.
    pub(super) fn go_to_row(&mut self, row: usize) -> Result<()> {
        if !self.timeline.outline.rows().any(|own| own == row) {
            self.set_filter("")?;
        }
        self.timeline.select_row(row);
        Ok(())
    }

    pub(super) fn select_next(&mut self, test: impl Fn(&Row) -> bool) -> Result<Option<()>> {
        let rows = &self.debugger.timeline.rows;
        let Some(row) = super::next(self.timeline.row().unwrap_or(0), rows.len(), |index| test(&rows[index])) else {
            return Ok(None);
        };
        self.screen = Screen::Timeline;
        self.go_to_row(row).map(Some)
    }

    pub(super) fn search_timeline(&mut self, text: &str) -> Result<bool> {
        let found = self.debugger.find_row(self.timeline.rows_from_cursor(), &Filter::phrase(text))?;
        Ok(found.map(|row| self.timeline.select_row(row)).is_some())
    }

    pub(super) fn set_filter(&mut self, text: &str) -> Result<()> {
        let mut outline = self.debugger.outline(&Filter::new(text))?;
        ensure!(!outline.is_empty() || text.is_empty(), "no command matches `{text}`");
        let timeline = &mut self.timeline;
        if !timeline.is_folded {
            outline.set_folded(false);
        }
        let row = timeline.row().unwrap_or(0);
        timeline.outline = outline;
        timeline.filter = text.trim().into();
        timeline.select_row(row);
        Ok(())
    }

    pub(super) fn open_row(&mut self) -> Result<()> {
        if self.timeline.outline.fold(self.timeline.cursor).is_some() {
            self.timeline.outline.unfold(self.timeline.cursor);
            return Ok(());
        }
        match self.selected()?.what {
            What::Finding { index, .. } => {
                self.debugger.request(Request::Finding(index))?;
                let has_memory = self.debugger.rerun().is_none() && self.debugger.finding_is_of_transfer();
                self.arrive(if has_memory { Screen::Memory } else { Screen::Source })?;
                if self.screen == Screen::Timeline {
                    let text = self.debugger.details(self.selected()?)?;
                    self.overlay = Some((Overlay::Text { title: "Finding".into(), text }, 0));
                }
                Ok(())
            }
            What::Command { is_launch: true, .. } => self.show(Screen::Source),
            _ => {
                self.debugger.request(Request::Command(self.selected_command()?))?;
                self.arrive(Screen::Memory)
            }
        }
    }

    pub(super) fn act_on_timeline(&mut self, action: TimelineAction) -> Result<()> {
        let timeline = &mut self.timeline;
        match action {
            TimelineAction::NextFinding => {
                self.select_next(|row| matches!(row.what, What::Finding { .. }))?.context("the run has no findings")?
            }
            TimelineAction::ScrollDetails(by) => {
                timeline.details_scroll = timeline.details_scroll.saturating_add_signed(by)
            }
            TimelineAction::ToggleFolds => {
                let row = timeline.row().unwrap_or(0);
                timeline.is_folded = !timeline.is_folded;
                timeline.outline.set_folded(timeline.is_folded);
                timeline.select(timeline.outline.entry_of(row));
            }
            TimelineAction::Pick(entry) if entry == timeline.cursor => self.open_row()?,
            TimelineAction::Pick(entry) => timeline.select(entry),
        }
        Ok(())
    }
}
