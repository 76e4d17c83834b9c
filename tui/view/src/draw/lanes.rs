//! The execution mask, and each variable across the lanes.

use super::{Canvas, around};
use crate::action::{Action, SourceAction};
use crate::text::{clipped, visible, width};
use crate::{App, theme};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::ops::Range;
use wavegrind_model::{Rerun, UNDEFINED};

/// The border, the mask and the row of work-items.
pub const FRAME_ROWS: usize = 4;
const MAX_NAME_WIDTH: usize = 20;
const MAX_CELL_WIDTH: usize = 24;

fn is_uniform(values: &[String]) -> bool {
    values.iter().all(|value| *value == values[0])
}

fn brief(value: &str) -> String {
    visible(value).replace(UNDEFINED, "?")
}

fn active_count(rerun: &Rerun) -> usize {
    rerun.mask().count_ones() as usize
}

fn pick(lane: usize) -> Option<Action> {
    Some(Action::Source(SourceAction::PickLane(lane)))
}

/// A variable or an expression, with its value in each lane.
type Entry = (String, Vec<String>);

pub fn draw(app: &App, rerun: &Rerun, canvas: &mut Canvas, area: Rect) {
    let title = format!("{}{}", rerun.who(), if rerun.has_ended() { " has ended" } else { "" });
    let inner = canvas.pane(area, &title, theme::STRONG);
    let mut rows = inner.rows();
    let Some(row) = rows.next() else { return };
    draw_mask(rerun, canvas, row);

    // What differs between the lanes matters most, if there is no room for all.
    let mut entries = Vec::from_iter(&app.lanes);
    let displays = app.debugger.displays.len();
    entries[displays..].sort_by_key(|(_, values)| (is_uniform(values), values[0].starts_with(['{', '→'])));
    let items = Vec::from_iter((0..rerun.items().len()).map(|lane| rerun.item_name(lane).replace(' ', "")));
    let table = Table::new(rerun, &entries, &items, inner.width.into());
    let room = usize::from(inner.height).saturating_sub(2);
    let hidden = if entries.len() > room { entries.split_off(room.saturating_sub(1)) } else { Vec::new() };

    let Some(row) = rows.next() else { return };
    table.draw_items(&items, canvas, row);
    entries.into_iter().zip(&mut rows).for_each(|(entry, row)| table.draw_entry(entry, canvas, row));
    if let Some(mut row) = rows.next() {
        let in_short =
            |(name, values): &Entry| format!("{name}: {}", clipped(&brief(&values[rerun.lane]), MAX_CELL_WIDTH));
        let text = clipped(&visible(&Vec::from_iter(hidden.into_iter().map(in_short)).join(", ")), row.width.into());
        canvas.put(&mut row, &text, theme::PLAIN, None);
    }
}

fn draw_mask(rerun: &Rerun, canvas: &mut Canvas, mut row: Rect) {
    let count = rerun.items().len();
    canvas.put(&mut row, "mask ", theme::FAINT, None);
    for lane in 0..count {
        let (mark, style) = if rerun.is_active(lane) { ("■", theme::PRESENT) } else { ("·", theme::FAINT) };
        canvas.put(&mut row, mark, if lane == rerun.lane { style.reversed() } else { style }, pick(lane));
    }
    canvas.put(&mut row, &format!(" {}/{count}", active_count(rerun)), theme::FAINT, None);
}

/// The columns: one for the names, and one for each lane that fits.
struct Table<'a> {
    rerun: &'a Rerun,
    name_width: usize,
    cell_width: usize,
    shown: Range<usize>,
}

impl<'a> Table<'a> {
    fn new(rerun: &'a Rerun, entries: &[&Entry], items: &[String], room: usize) -> Self {
        let name_width = entries.iter().map(|(name, _)| width(name)).fold(4, usize::max).min(MAX_NAME_WIDTH);
        let varying = entries.iter().filter(|(_, values)| !is_uniform(values)).flat_map(|(_, values)| values);
        // An inactive lane's value is in brackets.
        let brackets = if active_count(rerun) < items.len() { 2 } else { 0 };
        let widths = varying.map(|value| width(&brief(value)) + brackets).chain(items.iter().map(String::len));
        let cell_width = widths.fold(2, usize::max).min(MAX_CELL_WIDTH);
        let shown = around(rerun.lane, items.len(), room.saturating_sub(name_width + 1) / (cell_width + 1));
        Self { rerun, name_width, cell_width, shown }
    }

    fn draw_items(&self, items: &[String], canvas: &mut Canvas, mut row: Rect) {
        self.draw_name("item", theme::FAINT, canvas, &mut row);
        self.draw_cells(|lane| (items[lane].clone(), theme::FAINT), canvas, row);
    }

    fn draw_entry(&self, (name, values): &Entry, canvas: &mut Canvas, mut row: Rect) {
        self.draw_name(name, theme::ACCENT, canvas, &mut row);
        if is_uniform(values) {
            let text = clipped(&visible(&values[0]), row.width.saturating_sub(1).into());
            canvas.put(&mut row, &format!(" {text}"), value_style(&values[0]), None);
            let remark = Some("  (all lanes)").filter(|remark| remark.len() <= row.width.into());
            return canvas.put(&mut row, remark.unwrap_or_default(), theme::FAINT, None);
        }
        let cell = |lane: usize| match self.rerun.is_active(lane) {
            true => (brief(&values[lane]), value_style(&values[lane])),
            false => (format!("({})", brief(&values[lane])), theme::FAINT),
        };
        self.draw_cells(cell, canvas, row);
    }

    fn draw_name(&self, name: &str, style: Style, canvas: &mut Canvas, row: &mut Rect) {
        let width = self.name_width;
        canvas.put(row, &format!("{:<width$} ", clipped(&visible(name), width)), style, None);
    }

    fn draw_cells(&self, cell: impl Fn(usize) -> (String, Style), canvas: &mut Canvas, mut row: Rect) {
        for lane in self.shown.clone() {
            let ((text, style), width) = (cell(lane), self.cell_width);
            let style = if lane == self.rerun.lane { style.not_dim().reversed() } else { style };
            canvas.put(&mut row, " ", theme::PLAIN, None);
            canvas.put(&mut row, &format!("{:>width$}", clipped(&text, width)), style, pick(lane));
        }
    }
}

fn value_style(value: &str) -> Style {
    if value.contains("undefined") { theme::UNDEFINED } else { theme::PLAIN }
}
