//! Memory as a matrix: of values, of access counts or of banks.

use super::{Canvas, around, picture};
use crate::action::{Action, Look, MemoryAction, Screen};
use crate::text::{abbreviated, visible, wrapped};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use wavegrind_model::{Cell, Sheet};

/// Of a column that is headed by a name.
const MIN_FIELD_WIDTH: usize = 8;

/// One matrix.
#[derive(Clone, Copy)]
struct Panel<'a> {
    index: usize,
    sheet: &'a Sheet,
    /// The other run's name, if it shows that run's values.
    other: Option<&'a str>,
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let memory = &app.memory;
    let [mut tabs, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    for (index, name) in memory.names.iter().enumerate().skip(memory.index.saturating_sub(3)) {
        canvas.put(&mut tabs, " ", theme::PLAIN, None);
        let (name, style) = if index == memory.index {
            (format!("[{name}]"), theme::ACCENT)
        } else {
            (format!(" {name} "), theme::PLAIN)
        };
        canvas.put(&mut tabs, &visible(&name), style, Some(Action::Memory(MemoryAction::PickSheet(index))));
    }
    let Ok(sheet) = memory.sheet() else {
        let is_unread = memory.sheet.is_none() && !memory.names.is_empty();
        let remark = if is_unread { " Press m to read it." } else { " There is no memory at this command." };
        return canvas.lines(body, [Line::raw(remark)]);
    };
    let has_story = app.debugger.rerun().is_none() && memory.look == Look::Values;
    let story = has_story.then(|| app.debugger.finding_story().or(app.debugger.difference_story()));
    let body = canvas.story(body, story.flatten(), body.height * 2 / 5);
    let notes = notes(app, sheet, body.width.saturating_sub(2).into());
    let [body, below] = Layout::vertical([Constraint::Fill(1), Constraint::Length(notes.len() as u16)]).areas(body);
    canvas.lines(below.inner(Margin::new(1, 0)), notes);
    if let Some(picture) = memory.picture.as_ref().filter(|_| memory.look == Look::Picture) {
        return picture::draw(app, sheet, picture, canvas, body);
    }

    let own = Panel { index: memory.index, sheet, other: None };
    let other = app.debugger.counterpart.as_ref().filter(|_| sheet.differing > 0).map(|other| &*other.subject.name);
    let panels = match (&memory.partner, other) {
        _ if memory.look != Look::Values => vec![own],
        (_, Some(_)) => vec![own, Panel { other, ..own }],
        (&Some((index, ref sheet)), None) if index < own.index => vec![Panel { index, sheet, other }, own],
        (&Some((index, ref sheet)), None) => vec![own, Panel { index, sheet, other }],
        (None, None) => vec![own],
    };
    let areas = Layout::horizontal(vec![Constraint::Fill(1); panels.len()]).split(body);
    panels.into_iter().zip(areas.iter()).for_each(|(panel, &area)| draw_panel(app, panel, canvas, area));
}

/// The element under the cursor, and what is to be said of the whole.
fn notes<'a>(app: &App, sheet: &Sheet, room: usize) -> Vec<Line<'a>> {
    let memory = &app.memory;
    let cursor = app.memory.cursor;
    let count = memory.heat.get(cursor).filter(|_| memory.look == Look::Heat);
    let accesses = count.map(|count| format!(", accesses: {count}")).unwrap_or_default();
    let element = (sheet.describe_element(cursor, memory.as_hex) + &accesses, theme::STRONG);
    let hint = memory.picture.as_ref().filter(|_| memory.look == Look::Picture).and_then(|picture| picture.hint);
    let notes = sheet.notes.iter();
    let notes =
        notes.map(|note| (note.text.clone(), if note.is_of_unwritten { theme::UNDEFINED } else { theme::PLAIN }));
    let all = [element].into_iter().chain(hint.map(|hint| (hint.into(), theme::ERROR))).chain(notes);
    all.flat_map(|(text, style)| wrapped(&text, room).into_iter().map(move |line| Line::styled(line, style))).collect()
}

/// A cell's text and style. Brackets mark what the transfer or the statement touches, and a star what differs.
fn appearance(app: &App, panel: Panel, index: usize, cell: Cell, hottest: u32) -> (String, Style) {
    let is_touched = cell.is_in_rect || cell.touch.is_some();
    let differs = cell.other.is_some();
    let touched = if cell.touch == Some(true) { theme::WARNING } else { theme::ACCENT };
    let (text, style) = match (app.memory.look, app.memory.heat.get(index)) {
        (Look::Heat, None | Some(0)) => ("·".into(), theme::FAINT),
        (Look::Heat, Some(&count)) => {
            (count.to_string(), app.colours.heat((count as f32).ln_1p() / (hottest as f32).ln_1p()))
        }
        (Look::Banks, _) => (cell.bank.unwrap_or(0).to_string(), if is_touched { touched } else { theme::FAINT }),
        _ if differs => {
            (format!("*{}", cell.other.filter(|_| panel.other.is_some()).unwrap_or(cell.text)), theme::ERROR)
        }
        _ if cell.is_undefined => (cell.text, theme::UNDEFINED),
        _ if panel.sheet.number(index).is_some_and(|number| !number.is_finite()) => {
            (cell.text, theme::ERROR.not_bold())
        }
        _ => (cell.text, if is_touched { touched } else { theme::PLAIN }),
    };
    (if is_touched { format!("[{text}]") } else { format!(" {text} ") }, style)
}

fn draw_panel(app: &App, panel: Panel, canvas: &mut Canvas, area: Rect) {
    let sheet = panel.sheet;
    let memory = &app.memory;
    let is_active = panel.index == app.memory.index;
    let columns = sheet.columns();
    let cursor = if is_active { memory.cursor } else { sheet.focus().unwrap_or(0) };
    let what = match memory.look {
        Look::Heat => "accesses".into(),
        Look::Banks => "banks".into(),
        _ => sheet.shape(),
    };
    let title = panel
        .other
        .map_or(format!("{} {}: {what}", sheet.name, sheet.moment), |run| format!("{} in {run}", sheet.name));
    let inner =
        canvas.pane(area, &title, if is_active && app.screen == Screen::Memory { theme::STRONG } else { theme::PLAIN });

    let rows = around(cursor / columns, sheet.len().div_ceil(columns), inner.height.saturating_sub(1).into());
    let hottest = if memory.look == Look::Heat { memory.heat.iter().copied().max().unwrap_or(0) } else { 0 };
    let look = |row: usize, column: usize| {
        let index = row * columns + column;
        sheet.cell(index, memory.as_hex).map(|cell| appearance(app, panel, index, cell, hottest))
    };
    // The cells that might fit decide how wide all are.
    let near = around(cursor % columns, columns, usize::from(inner.width) / 3);
    let widths = rows
        .clone()
        .flat_map(|row| near.clone().filter_map(move |column| look(row, column)))
        .map(|(text, _)| text.chars().count());
    let width = widths
        .fold(if sheet.field(0).is_some() { MIN_FIELD_WIDTH } else { near.end.to_string().len() + 1 }, usize::max);
    let margin = rows.end.to_string().len();
    let shown = around(cursor % columns, columns, (usize::from(inner.width).saturating_sub(margin + 1) / width).max(1));

    let mut lines = inner.rows();
    let Some(mut header) = lines.next() else { return };
    let heading = |column: usize| match sheet.field(column) {
        Some(field) => abbreviated(&visible(field.trim_start_matches('.')), width - 1),
        None => column.to_string(),
    };
    let numbers = String::from_iter(shown.clone().map(|column| format!("{:>width$}", heading(column) + " ")));
    canvas.put(&mut header, &format!("{:margin$} {numbers}", ""), theme::FAINT, None);
    for (row, mut line) in rows.zip(lines) {
        canvas.put(&mut line, &format!("{row:>margin$} "), theme::FAINT, None);
        for column in shown.clone() {
            let index = row * columns + column;
            let found = look(row, column);
            let pick = found.as_ref().map(|_| Action::Memory(MemoryAction::Pick(panel.index, index)));
            let (text, style) = found.unwrap_or_default();
            let style = if is_active && index == cursor { style.reversed() } else { style };
            canvas.put(&mut line, &format!("{text:>width$}"), style, pick);
        }
    }
}
