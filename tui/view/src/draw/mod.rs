//! Draws the frame around the screens: tabs, the message line, the key bar and overlays.

mod lanes;
mod memory;
mod picture;
mod source;
mod timeline;
mod why;

use crate::action::{Action, Look, MemoryAction, Question, Screen, WhyAction};
use crate::app::Overlay;
use crate::text::{clipped, visible, width, wrapped};
use crate::{App, Colours, keys, theme};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Widget};
use wavegrind_model::{Request, StepKind};

/// What a pane draws on, and where it notes what can be clicked.
struct Canvas<'a> {
    buffer: &'a mut Buffer,
    targets: Vec<(Rect, Action)>,
}

impl Canvas<'_> {
    /// Draws a border with a title, and returns what lies inside.
    fn pane(&mut self, area: Rect, title: &str, style: Style) -> Rect {
        let title = Span::styled(
            format!(" {} ", clipped(&visible(title), area.width.saturating_sub(4).into())),
            style.not_dim(),
        );
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(theme::FAINT).title(title);
        let inner = block.inner(area);
        block.render(area, self.buffer);
        inner
    }

    fn lines<'t>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'t>>) {
        Paragraph::new(Vec::from_iter(lines.into_iter().take(area.height.into()))).render(area, self.buffer);
    }

    /// Writes at the start of a row, which it then shortens.
    fn put(&mut self, row: &mut Rect, text: &str, style: Style, action: Option<Action>) {
        let used = Rect { width: (width(text) as u16).min(row.width), height: row.height.min(1), ..*row };
        Span::styled(text, style).render(used, self.buffer);
        self.targets.extend(action.map(|action| (used, action)));
        row.x += used.width;
        row.width -= used.width;
    }

    /// Draws a story about the present finding at the bottom of an area, and returns the rest.
    fn story(&mut self, area: Rect, story: Option<Vec<String>>, most_rows: u16) -> Rect {
        let Some(story) = story else { return area };
        let styled = story.iter().enumerate().flat_map(|(index, part)| {
            let style = if index == 0 { theme::WARNING } else { theme::PLAIN };
            wrapped(part, area.width.saturating_sub(2).into()).into_iter().map(move |line| Line::styled(line, style))
        });
        let lines = Vec::from_iter(styled.take(most_rows.into()));
        let [rest, own] = Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16)]).areas(area);
        self.lines(own.inner(Margin::new(1, 0)), lines);
        rest
    }
}

/// The items of a list to show, so that one of them is near the middle.
fn around(at: usize, count: usize, room: usize) -> std::ops::Range<usize> {
    let start = at.saturating_sub(room / 2).min(count.saturating_sub(room));
    start..count.min(start + room)
}

impl App {
    pub fn draw(&mut self, frame: &mut Frame) {
        let one = Constraint::Length(1);
        let [tabs, body, message, bar] = Layout::vertical([one, Constraint::Fill(1), one, one]).areas(frame.area());
        let mut canvas = Canvas { buffer: frame.buffer_mut(), targets: Vec::new() };
        self.page = usize::from(body.height / 2).max(1);
        self.columns = body.width;
        self.draw_tabs(&mut canvas, tabs);
        match (self.screen, self.debugger.rerun()) {
            (Screen::Why, _) => {
                self.debugger.chain().into_iter().for_each(|chain| why::draw(self, chain, &mut canvas, body))
            }
            (Screen::Memory, _) if !self.has_memory_beside() => memory::draw(self, &mut canvas, body),
            (Screen::Source | Screen::Memory, Some(_)) => source::draw(self, &mut canvas, body),
            _ => timeline::draw(self, &mut canvas, body),
        }
        self.draw_overlay(&mut canvas, body);
        self.draw_key_bar(&mut canvas, bar);
        let cursor = self.draw_message(&mut canvas, message);
        self.targets = canvas.targets;
        if self.colours == Colours::None {
            frame.buffer_mut().content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
        }
        cursor.into_iter().for_each(|at| frame.set_cursor_position(at));
    }

    fn draw_tabs(&self, canvas: &mut Canvas, mut row: Rect) {
        for (number, &screen) in (1..).zip(self.screens()) {
            let style = if screen == self.screen { theme::SELECTED.bold() } else { theme::PLAIN };
            canvas.put(&mut row, &format!(" {number} {} ", screen.name()), style, Some(Action::Show(screen)));
        }
        let other = self.debugger.counterpart.as_ref().map(|other| format!(" against {}", other.subject.name));
        let name = visible(&format!("{}{} ", self.debugger.subject.name, other.unwrap_or_default()));
        Line::styled(clipped(&name, row.width.into()), theme::FAINT).right_aligned().render(row, canvas.buffer);
    }

    /// Returns where the cursor goes, if a line is being typed.
    fn draw_message(&self, canvas: &mut Canvas, mut row: Rect) -> Option<(u16, u16)> {
        let (text, style) = match (&self.input, &self.message) {
            (Some(input), _) => {
                let prompt = match input.question {
                    Question::Command => ":",
                    Question::Search => "/",
                    Question::Width => "elements in a row: ",
                    Question::Filter => "show only (text, other text, !not this): ",
                    Question::Element => "element (index, or row, column): ",
                };
                let hidden = (prompt.len() + input.text.chars().count() + 1).saturating_sub(row.width.into());
                (prompt.chars().chain(input.text.chars().skip(hidden)).collect(), theme::PLAIN)
            }
            (None, Ok(text)) => (format!(" {text}"), theme::STRONG),
            (None, Err(error)) => (format!(" error: {error}"), theme::ERROR),
        };
        let text = clipped(&visible(&text), row.width.into());
        canvas.put(&mut row, &text, style, None);
        self.input.as_ref().map(|_| (row.x, row.y))
    }

    /// Whether a key would do something now.
    fn is_useful(&self, action: Action) -> bool {
        let is_picture = self.memory.look == Look::Picture;
        let sheet = self.memory.sheet.as_ref();
        match action {
            Action::Why(WhyAction::Unroll) => {
                self.debugger.chain().is_some_and(|chain| chain.links[self.why.link].own_earlier_value().is_some())
            }
            Action::Why(WhyAction::Origin) => {
                self.debugger.chain().is_some_and(|chain| chain.links.iter().any(|link| link.is_origin))
            }
            Action::Send(_) | Action::Show(_) | Action::NextDifference if self.screen == Screen::Why => false,
            Action::Send(Request::OtherSide) => self.debugger.finding_has_other_side(),
            Action::Send(Request::Step(..)) => self.screen != Screen::Timeline && self.debugger.rerun().is_some(),
            Action::NextDifference => self.debugger.counterpart.is_some() && self.screen != Screen::Source,
            Action::Ask(Question::Filter, _) => self.debugger.timeline.rows.len() > self.page,
            Action::Show(screen) => screen != self.screen,
            Action::Memory(MemoryAction::Turn(_)) => self.memory.names.len() > 1 && !is_picture,
            Action::Memory(MemoryAction::NextChannel) => is_picture,
            Action::Memory(MemoryAction::Toggle(Look::Banks)) => sheet.is_some_and(|sheet| sheet.is_local()),
            Action::Memory(MemoryAction::Toggle(Look::Heat)) => sheet.is_some_and(|sheet| sheet.rect.is_none()),
            _ => true,
        }
    }

    fn draw_key_bar(&self, canvas: &mut Canvas, row: Rect) {
        const ALWAYS: [(&str, &str, Action); 2] = [("?", "help", Action::Help), ("q", "quit", Action::Quit)];
        let [mut left, mut right] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(14)]).areas(row);
        let mut entry = |row: &mut Rect, keys: &str, label: &str, action| {
            if width(keys) + width(label) + 2 <= row.width.into() {
                canvas.put(row, &format!(" {keys} "), theme::ACCENT, Some(action));
                canvas.put(row, label, theme::PLAIN, Some(action));
            }
        };
        if self.overlay.is_some() {
            entry(&mut left, "↑/↓", "scroll", Action::Move(0, 1));
            return entry(&mut left, "Esc", "close", Action::Back);
        }
        let mut shown = Vec::from_iter(
            keys::on_screen(self.screen).filter(|key| !key.label.is_empty() && self.is_useful(key.keys[0].1)),
        );
        // In a narrow terminal, those that lead on from here matter most.
        shown.sort_by_key(|key| {
            !matches!(
                key.keys[0].1,
                Action::Open
                    | Action::Run("why")
                    | Action::Why(WhyAction::AskOfElement)
                    | Action::Send(Request::OtherSide | Request::Step(StepKind::Line, _))
                    | Action::NextDifference
                    | Action::Show(_)
            )
        });
        for binding in shown {
            // A slash parts the keys, unless it is one.
            let names = Vec::from_iter(binding.key_names());
            let keys = if names[0] == "/" { names[0].to_string() } else { names.join("/") };
            entry(&mut left, &keys, &format!("{} ", binding.label), binding.keys[0].1);
        }
        ALWAYS.into_iter().for_each(|(keys, label, action)| entry(&mut right, keys, label, action));
    }

    fn draw_overlay(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some((overlay, at)) = &mut self.overlay else { return };
        let columns = area.width.saturating_sub(2).into();
        let room = usize::from(area.height.saturating_sub(2));
        let (title, lines): (_, Vec<Line>) = match overlay {
            Overlay::Text { title, text } => {
                let lines = wrapped(text, columns);
                *at = (*at).min(lines.len().saturating_sub(room));
                (title, lines.into_iter().skip(*at).take(room).map(Line::raw).collect())
            }
            Overlay::History { title, events } => {
                *at = (*at).min(events.len().saturating_sub(1));
                let line = |index: usize| {
                    let style = if events[index].writes { theme::STRONG } else { theme::PLAIN };
                    Line::styled(
                        visible(&events[index].to_string()),
                        if index == *at { style.reversed() } else { style },
                    )
                };
                (title, around(*at, events.len(), room).map(line).collect())
            }
        };
        let [_, own] = Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16 + 2)]).areas(area);
        Clear.render(own, canvas.buffer);
        let inner = canvas.pane(own, title, theme::ACCENT);
        canvas.lines(inner, lines);
        canvas.targets.push((area, Action::Back));
    }
}
