//! The execution mask, and each variable across the lanes.

use super::{Canvas, around};
use crate::action::{Action, SourceAction};
use crate::text::{clipped, visible, width};
use crate::{App, theme};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::ops::Range;
use wavegrind_model::{AcrossLanes, LaneValue, Rerun, Spread, UNDEFINED};

/// The border, the mask and the row of work-items.
pub const FRAME_ROWS: usize = 4;
const MAX_CELL_WIDTH: usize = 24;

fn brief(value: &LaneValue) -> String {
    visible(&value.text).replace(UNDEFINED, "?")
}

fn active_count(rerun: &Rerun) -> usize {
    rerun.mask().count_ones() as usize
}

fn pick(lane: usize) -> Option<Action> {
    Some(Action::Source(SourceAction::PickLane(lane)))
}

/// Returns how far the variables are scrolled.
pub fn draw(app: &App, rerun: &Rerun, canvas: &mut Canvas, area: Rect) -> usize {
    let title = format!("{}{}", rerun.who(), if rerun.has_ended() { " has ended" } else { "" });
    let inner = canvas.pane(area, &title, theme::STRONG);
    let mut rows = inner.rows();
    rows.next().into_iter().for_each(|row| draw_mask(rerun, canvas, row));

    let room = usize::from(inner.height).saturating_sub(2);
    let mut entries = in_order(app, rerun, room);
    let scroll = app.source.lanes_scroll.min(entries.len().saturating_sub(room));
    entries.drain(..scroll);
    let hidden = if entries.len() > room { entries.split_off(room.saturating_sub(1)) } else { Vec::new() };
    let items = Vec::from_iter((0..rerun.items().len()).map(|lane| rerun.item_name(lane).replace(' ', "")));
    let table = Table::new(rerun, &entries, &app.debugger.displays, &items, inner.width.into());

    rows.next().into_iter().for_each(|row| table.draw_items(&items, canvas, row));
    entries.into_iter().zip(&mut rows).for_each(|(entry, row)| table.draw_entry(entry, canvas, row));
    if let Some(row) = rows.next().filter(|_| !hidden.is_empty()) {
        draw_in_short(&hidden, rerun.lane, canvas, row);
    }
    scroll
}

/// The displayed expressions, and then the variables. If there is no room for all, the present statement's come first.
fn in_order<'a>(app: &'a App, rerun: &Rerun, room: usize) -> Vec<&'a AcrossLanes> {
    let mut entries = Vec::from_iter(&app.source.lanes);
    let line = rerun.line();
    let statement = rerun.listing(line.file).text(line.row).iter().skip(line.column).take(line.length);
    let statement = String::from_utf8_lossy(&Vec::from_iter(statement.copied())).into_owned();
    let paths = statement.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '.'));
    let words = Vec::from_iter(paths.filter_map(|path| path.split('.').next()));
    let is_crowded = entries.len() > room;
    let displays = app.debugger.displays.len().min(entries.len());
    entries[displays..].sort_by_key(|entry| {
        let is_uniform = matches!(entry.spread, Spread::Uniform(_));
        let is_mentioned = is_crowded && words.contains(&entry.name.as_str()) && (entry.is_number || !is_uniform);
        (!is_mentioned, is_uniform, is_uniform && !entry.is_number)
    });
    entries
}

/// Those that have no row of their own, in one lane.
fn draw_in_short(entries: &[&AcrossLanes], lane: usize, canvas: &mut Canvas, mut row: Rect) {
    let in_short =
        |entry: &&AcrossLanes| format!("{}: {}", entry.name, clipped(&brief(entry.in_lane(lane)), MAX_CELL_WIDTH));
    let text = visible(&Vec::from_iter(entries.iter().map(in_short)).join(", "));
    let more = if width(&text) > row.width.into() { format!(" {} more (J)", entries.len()) } else { String::new() };
    let text = clipped(&text, usize::from(row.width).saturating_sub(more.len()));
    canvas.put(&mut row, &text, theme::PLAIN, None);
    canvas.put(&mut row, &more, theme::FAINT, Some(Action::Source(SourceAction::ScrollLanes(3))));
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
    /// Numbers decide how wide a column is, and so does what the user has asked to see, if it can fit.
    fn new(rerun: &'a Rerun, entries: &[&AcrossLanes], displays: &[String], items: &[String], room: usize) -> Self {
        let name_width = entries.iter().map(|entry| width(&entry.name)).fold(4, usize::max).min(room / 4);
        let widths = entries.iter().filter_map(|entry| match widest_cell(rerun, entry)? {
            width if entry.is_number => Some(width.min(MAX_CELL_WIDTH)),
            width => (displays.contains(&entry.name) && width <= MAX_CELL_WIDTH).then_some(width),
        });
        let cell_width = widths.chain(items.iter().map(String::len)).fold(2, usize::max);
        let shown = around(rerun.lane, items.len(), room.saturating_sub(name_width + 1) / (cell_width + 1));
        Self { rerun, name_width, cell_width, shown }
    }

    fn draw_items(&self, items: &[String], canvas: &mut Canvas, mut row: Rect) {
        self.draw_name("item", theme::FAINT, canvas, &mut row);
        self.draw_cells(|lane| (items[lane].clone(), theme::FAINT), canvas, row);
    }

    fn draw_entry(&self, entry: &AcrossLanes, canvas: &mut Canvas, mut row: Rect) {
        self.draw_name(&entry.name, theme::ACCENT, canvas, &mut row);
        if widest_cell(self.rerun, entry).is_some_and(|width| entry.is_number || width <= self.cell_width) {
            return self.draw_cells(|lane| cell(self.rerun, entry, lane), canvas, row);
        }
        let lane = self.rerun.lane;
        let is_uniform = matches!(entry.spread, Spread::Uniform(_));
        let remark = if is_uniform { "  (all lanes)".into() } else { format!("  (lane {lane})") };
        let value = entry.in_lane(lane);
        let text = if entry.is_number { visible(&value.text) } else { brief(value) };
        let text = clipped(&text, usize::from(row.width).saturating_sub(remark.len() + 1));
        canvas.put(&mut row, &format!(" {text}"), value_style(value), None);
        canvas.put(&mut row, &remark, theme::FAINT, None);
    }

    fn draw_name(&self, name: &str, style: Style, canvas: &mut Canvas, row: &mut Rect) {
        let width = self.name_width;
        canvas.put(row, &format!("{:<width$} ", clipped(&visible(name), width)), style, None);
    }

    fn draw_cells(&self, cell: impl Fn(usize) -> (String, Style), canvas: &mut Canvas, mut row: Rect) {
        for lane in self.shown.clone() {
            let (text, style) = cell(lane);
            let width = self.cell_width;
            let style = if lane == self.rerun.lane { style.not_dim().reversed() } else { style };
            canvas.put(&mut row, " ", theme::PLAIN, None);
            canvas.put(&mut row, &format!("{:>width$}", clipped(&text, width)), style, pick(lane));
        }
    }
}

/// An inactive lane's value is in brackets.
fn cell(rerun: &Rerun, entry: &AcrossLanes, lane: usize) -> (String, Style) {
    let value = entry.in_lane(lane);
    if rerun.is_active(lane) {
        (brief(value), value_style(value))
    } else {
        (format!("({})", brief(value)), theme::FAINT)
    }
}

/// `None` unless its lanes differ.
fn widest_cell(rerun: &Rerun, entry: &AcrossLanes) -> Option<usize> {
    let Spread::Varying(values) = &entry.spread else { return None };
    (0..values.len()).map(|lane| width(&cell(rerun, entry, lane).0)).max()
}

fn value_style(value: &LaneValue) -> Style {
    if value.has_undefined_bits { theme::UNDEFINED } else { theme::PLAIN }
}
