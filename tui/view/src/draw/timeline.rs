//! The commands, with their findings and differences, and the details of the selected one.

use super::{Canvas, around};
use crate::action::{Action, TimelineAction};
use crate::text::{abbreviated, clipped, visible, width, wrapped};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use wavegrind_findings::text::counted;
use wavegrind_model::{Debugger, Fold, What};

/// From this width on, the details lie beside the list.
const WIDE: u16 = 170;
const MAX_KERNEL_NAME: usize = 40;

pub fn draw(app: &mut App, canvas: &mut Canvas, area: Rect) {
    let outline = &app.timeline.outline;
    let [list, below] = if area.width >= WIDE {
        Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(area)
    } else {
        // A finding has more to say than a command.
        let has_only_commands = app.debugger.timeline.rows.len() == app.debugger.subject.trace.len();
        let height = (outline.len() + 2).min((area.height * if has_only_commands { 3 } else { 2 } / 5).into());
        Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area)
    };

    let inner = canvas.pane(list, &title(app), theme::STRONG);
    for (entry, line) in around(app.timeline.cursor, outline.len(), inner.height.into()).zip(inner.rows()) {
        match outline.fold(entry) {
            Some(fold) => draw_fold(&app.debugger, &fold, canvas, line),
            None => outline.row(entry).into_iter().for_each(|row| draw_row(&app.debugger, row, canvas, line)),
        }
        canvas.targets.push((line, Action::Timeline(TimelineAction::Pick(entry))));
        if entry == app.timeline.cursor {
            canvas.buffer.set_style(line, theme::SELECTED.not_dim().fg(Default::default()));
        }
    }

    let details = details(app);
    let room = below.width.saturating_sub(2).into();
    let widest = details.lines().filter(|line| split_excerpt(line).is_some()).map(width).max().unwrap_or(0);
    let shift = app.timeline.details_shift.min(widest.saturating_sub(room));
    app.timeline.details_shift = shift;
    let styled = |line| fitted(line, room, shift).into_iter().map(move |part| Line::styled(part, detail_style(line)));
    let lines = Vec::from_iter(details.lines().flat_map(styled));
    let hidden = lines.len().saturating_sub(below.height.saturating_sub(2).into());
    app.timeline.details_scroll = app.timeline.details_scroll.min(hidden);
    let inner = canvas.pane(
        below,
        if hidden > app.timeline.details_scroll { "Details (J shows more)" } else { "Details" },
        theme::STRONG,
    );
    canvas.lines(inner, lines.into_iter().skip(app.timeline.details_scroll));
}

/// The margin of a line that quotes source or marks it, and the rest.
fn split_excerpt(line: &str) -> Option<(&str, &str)> {
    line.split_once('|').filter(|(number, _)| number.chars().all(|c| c.is_ascii_digit() || c == ' '))
}

/// An excerpt of source keeps its columns and scrolls. The label of a mark that is too long gets a line of its own.
fn fitted(line: &str, room: usize, shift: usize) -> Vec<String> {
    let Some((number, rest)) = split_excerpt(line).filter(|_| shift > 0 || width(line) > room) else {
        return wrapped(line, room);
    };
    let label = if number.trim().is_empty() { rest.trim_start_matches([' ', '^', '-', '|']) } else { "" };
    let shown = String::from_iter(visible(rest[..rest.len() - label.len()].trim_end()).chars().skip(shift));
    let labels = if label.is_empty() { Vec::new() } else { wrapped(&format!("{number}| {label}"), room) };
    [clipped(&format!("{number}|{shown}"), room)].into_iter().chain(labels).collect()
}

fn detail_style(line: &str) -> Style {
    match line.trim_start().split(['[', ':']).next() {
        Some("error") => theme::ERROR,
        Some("warning") => theme::WARNING,
        Some("note" | "= help") => theme::ACCENT,
        _ => theme::PLAIN,
    }
}

fn details(app: &App) -> String {
    let debugger = &app.debugger;
    let Some(row) = app.timeline.row() else { return "The program made no OpenCL commands.".into() };
    if let Some(fold) = app.timeline.outline.fold(app.timeline.cursor) {
        let how = "Their arguments and buffers may differ. Enter shows them, and z opens or closes all folds.";
        return format!("{}\n{how}", debugger.describe_fold(&fold));
    }
    debugger.details(&debugger.timeline.rows[row]).unwrap_or_else(|error| format!("error: {error:#}"))
}

fn title(app: &App) -> String {
    let timeline = &app.debugger.timeline;
    let mut counts = vec![
        counted(app.debugger.subject.trace.len() as u64, "command"),
        counted(timeline.finding_count() as u64, "finding"),
    ];
    counts.extend(app.debugger.counterpart.as_ref().map(|_| counted(timeline.differences.len() as u64, "difference")));
    match app.timeline.filter.as_str() {
        "" => counts.join(", "),
        filter => format!("{} · {} with `{filter}`", counts.join(", "), app.timeline.outline.rows().len()),
    }
}

/// The columns that a command's number has.
fn number_width(debugger: &Debugger) -> usize {
    debugger.subject.trace.len().saturating_sub(1).to_string().len().max(3)
}

fn draw_fold(debugger: &Debugger, fold: &Fold, canvas: &mut Canvas, mut line: Rect) {
    canvas.put(&mut line, &format!(" {:>1$} ", "⋮", number_width(debugger)), theme::PRESENT, None);
    let text = clipped(&debugger.describe_fold(fold), line.width.into());
    canvas.put(&mut line, &text, theme::PRESENT.not_bold(), None);
}

fn draw_row(debugger: &Debugger, row: usize, canvas: &mut Canvas, mut line: Rect) {
    let row = &debugger.timeline.rows[row];
    let digits = number_width(debugger);
    let style = match &row.what {
        What::Command { call, is_launch, has_failed } => {
            let is_present = debugger.rerun().is_some_and(|rerun| rerun.command == row.command);
            canvas.put(&mut line, if is_present { "▶" } else { " " }, theme::PRESENT, None);
            canvas.put(&mut line, &format!("{:>digits$} ", row.command), theme::FAINT, None);
            if let Some(other) = &debugger.counterpart {
                let (mark, style) = match other.pairs.get(&row.command) {
                    _ if debugger.timeline.differs(row.command) => ("≠ ", theme::ERROR),
                    Some(_) => ("= ", theme::FAINT),
                    None => ("  ", theme::FAINT),
                };
                canvas.put(&mut line, mark, style, None);
            }
            let name = visible(call.strip_prefix("clEnqueue").or(call.strip_prefix("cl")).unwrap_or(call));
            canvas.put(
                &mut line,
                &format!("{name:<17} "),
                if *is_launch { theme::ACCENT } else { theme::ACCENT.not_bold() },
                None,
            );
            if *has_failed { theme::ERROR } else { theme::PLAIN }
        }
        What::Finding { severity, .. } => {
            canvas.put(&mut line, &format!("{:digits$}  ● {} ", "", severity.name()), theme::severity(*severity), None);
            theme::severity(*severity).not_bold()
        }
        What::Difference { is_fault, .. } => {
            let style = if *is_fault { theme::ERROR } else { theme::WARNING };
            canvas.put(&mut line, &format!("{:digits$}    ↳ ", ""), style, None);
            style.not_bold()
        }
    };
    let text = debugger.row_text(row);
    let kernel = row.kernel().unwrap_or_default();
    canvas.put(&mut line, &visible(&abbreviated(&kernel, MAX_KERNEL_NAME)), style.bold(), None);
    let rest = text.strip_prefix(&*kernel).unwrap_or(&text);
    let rest = clipped(&visible(rest), line.width.into());
    canvas.put(&mut line, &rest, style, None);
}
