//! The execution mask, and each variable across the lanes.

use super::{Canvas, around};
use crate::action::{Action, SourceAction};
use crate::text::{clipped, visible, width};
use crate::{App, theme};
use ratatui::layout::Rect;
use wavegrind_model::{Rerun, UNDEFINED, lanes};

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

pub fn draw(app: &App, rerun: &Rerun, canvas: &mut Canvas, area: Rect) {
    let (count, pick) = (rerun.items().len(), |lane| Some(Action::Source(SourceAction::PickLane(lane))));
    let inner = canvas.pane(
        area,
        &format!("{}{}", rerun.who(), if rerun.has_ended() { " has ended" } else { "" }),
        theme::STRONG,
    );
    let mut rows = inner.rows();
    let Some(mut mask) = rows.next() else { return };
    canvas.put(&mut mask, "mask ", theme::FAINT, None);
    for lane in 0..count {
        let (mark, style) = if rerun.is_active(lane) { ("■", theme::PRESENT) } else { ("·", theme::FAINT) };
        canvas.put(&mut mask, mark, if lane == rerun.lane { style.reversed() } else { style }, pick(lane));
    }
    canvas.put(&mut mask, &format!(" {}/{count}", lanes(rerun.mask()).count()), theme::FAINT, None);

    // What differs between the lanes matters most, if there is no room for all.
    let (mut table, displays) = (Vec::from_iter(&app.lanes), app.debugger.displays.len());
    table[displays..].sort_by_key(|(_, values)| (is_uniform(values), values[0].starts_with(['{', '→'])));
    let items = Vec::from_iter((0..count).map(|lane| rerun.item_name(lane).replace(' ', "")));
    let name_width = table.iter().map(|(name, _)| width(name)).fold(4, usize::max).min(MAX_NAME_WIDTH);
    let varying = table.iter().filter(|(_, values)| !is_uniform(values)).flat_map(|(_, values)| values);
    // An inactive lane's value is in brackets.
    let brackets = if lanes(rerun.mask()).count() < count { 2 } else { 0 };
    let cell_width = varying
        .map(|value| width(&brief(value)) + brackets)
        .chain(items.iter().map(|item| item.len()))
        .fold(2, usize::max)
        .min(MAX_CELL_WIDTH);
    let shown = around(rerun.lane, count, usize::from(inner.width).saturating_sub(name_width + 1) / (cell_width + 1));

    let room = usize::from(inner.height).saturating_sub(2);
    let hidden = if table.len() > room { table.split_off(room.saturating_sub(1)) } else { Vec::new() };
    let header = ("item".to_owned(), items);
    for (index, ((name, values), mut row)) in [&header].into_iter().chain(table).zip(&mut rows).enumerate() {
        let name = format!("{:<name_width$} ", clipped(&visible(name), name_width));
        canvas.put(&mut row, &name, if index == 0 { theme::FAINT } else { theme::ACCENT }, None);
        if index > 0 && is_uniform(values) {
            let (text, style) =
                (clipped(&visible(&values[0]), row.width.saturating_sub(1).into()), value_style(&values[0]));
            canvas.put(&mut row, &format!(" {text}"), style, None);
            let remark = Some("  (all lanes)").filter(|remark| remark.len() <= row.width.into());
            canvas.put(&mut row, remark.unwrap_or_default(), theme::FAINT, None);
            continue;
        }
        for lane in shown.clone() {
            let (text, is_active) = (brief(&values[lane]), rerun.is_active(lane));
            let text = if is_active || index == 0 { text } else { format!("({text})") };
            let style = if is_active && index > 0 { value_style(&values[lane]) } else { theme::FAINT };
            canvas.put(&mut row, " ", theme::PLAIN, None);
            let style = if lane == rerun.lane { style.not_dim().reversed() } else { style };
            canvas.put(&mut row, &format!("{:>cell_width$}", clipped(&text, cell_width)), style, pick(lane));
        }
    }
    if let Some(mut row) = rows.next() {
        let rest = Vec::from_iter(
            hidden
                .iter()
                .map(|(name, values)| format!("{name}: {}", clipped(&brief(&values[rerun.lane]), MAX_CELL_WIDTH))),
        );
        let text = clipped(&visible(&rest.join(", ")), row.width.into());
        canvas.put(&mut row, &text, theme::PLAIN, None);
    }
}

fn value_style(value: &str) -> ratatui::style::Style {
    if value.contains("undefined") { theme::UNDEFINED } else { theme::PLAIN }
}
