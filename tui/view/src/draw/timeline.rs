//! The commands, with their findings and differences, and the details of the selected one.

use super::{Canvas, around};
use crate::action::{Action, TimelineAction};
use crate::text::{clipped, visible, width, wrapped};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use wavegrind_model::{Debugger, Row, What};

/// From this width on, the details lie beside the list.
const WIDE: u16 = 170;

pub fn draw(app: &mut App, canvas: &mut Canvas, area: Rect) {
    let debugger = &app.debugger;
    let rows = &app.debugger.timeline.rows;
    let details =
        rows.get(app.row).map(|row| debugger.details(row).unwrap_or_else(|error| format!("error: {error:#}")));
    let details = details.unwrap_or_else(|| "The program made no OpenCL commands.".into());
    let [list, below] = if area.width >= WIDE {
        Layout::horizontal([Constraint::Fill(1); 2]).areas(area)
    } else {
        let height = (rows.len() + 2).min((area.height * 2 / 5).into());
        Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).areas(area)
    };

    let inner = canvas.pane(list, &title(debugger), theme::STRONG);
    for (index, line) in around(app.row, rows.len(), inner.height.into()).zip(inner.rows()) {
        draw_row(debugger, &rows[index], canvas, line);
        canvas.targets.push((line, Action::Timeline(TimelineAction::Pick(index))));
        if index == app.row {
            canvas.buffer.set_style(line, theme::SELECTED.not_dim().fg(Default::default()));
        }
    }

    let room = below.width.saturating_sub(2).into();
    let styled = |line| fitted(line, room).into_iter().map(move |part| Line::styled(part, detail_style(line)));
    let lines = Vec::from_iter(details.lines().flat_map(styled));
    let hidden = lines.len().saturating_sub(below.height.saturating_sub(2).into());
    app.details_scroll = app.details_scroll.min(hidden);
    let inner = canvas.pane(
        below,
        if hidden > app.details_scroll { "Details (J shows more)" } else { "Details" },
        theme::STRONG,
    );
    canvas.lines(inner, lines.into_iter().skip(app.details_scroll));
}

/// An excerpt of source keeps its columns, and the label of a mark that is too long gets a line of its own.
fn fitted(line: &str, room: usize) -> Vec<String> {
    let margin = line.split_once('|').filter(|(number, _)| number.chars().all(|c| c.is_ascii_digit() || c == ' '));
    let Some((number, rest)) = margin.filter(|_| width(line) > room) else { return wrapped(line, room) };
    let label = if number.trim().is_empty() { rest.trim_start_matches([' ', '^', '-', '|']) } else { "" };
    let marks = clipped(&visible(line[..line.len() - label.len()].trim_end()), room);
    [marks]
        .into_iter()
        .chain(if label.is_empty() { Vec::new() } else { wrapped(&format!("{number}| {label}"), room) })
        .collect()
}

fn detail_style(line: &str) -> Style {
    match line.trim_start().split(['[', ':']).next() {
        Some("error") => theme::ERROR,
        Some("warning") => theme::WARNING,
        Some("note" | "= help") => theme::ACCENT,
        _ => theme::PLAIN,
    }
}

fn title(debugger: &Debugger) -> String {
    let count =
        |test: fn(&What) -> bool, noun: &str| match debugger.timeline.rows.iter().filter(|row| test(&row.what)).count()
        {
            1 => format!("1 {noun}"),
            count => format!("{count} {noun}s"),
        };
    let differences =
        debugger.counterpart.as_ref().map(|_| count(|what| matches!(what, What::Difference { .. }), "difference"));
    let own = [
        count(|what| matches!(what, What::Command { .. }), "command"),
        count(|what| matches!(what, What::Finding { .. }), "finding"),
    ];
    Vec::from_iter(own.into_iter().chain(differences)).join(", ")
}

fn draw_row(debugger: &Debugger, row: &Row, canvas: &mut Canvas, mut line: Rect) {
    let style = match &row.what {
        What::Command { call, is_launch, has_failed } => {
            let is_present = debugger.rerun().is_some_and(|rerun| rerun.command == row.command);
            canvas.put(&mut line, if is_present { "▶" } else { " " }, theme::PRESENT, None);
            canvas.put(&mut line, &format!("{:>3} ", row.command), theme::FAINT, None);
            if let Some(other) = &debugger.counterpart {
                let differs = other.differences.iter().any(|difference| difference.command == row.command);
                let (mark, style) = match other.pairs.get(&row.command) {
                    _ if differs => ("≠ ", theme::ERROR),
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
            canvas.put(&mut line, &format!("     ● {} ", severity.name()), theme::severity(*severity), None);
            theme::severity(*severity).not_bold()
        }
        What::Difference { is_fault, .. } => {
            let style = if *is_fault { theme::ERROR } else { theme::WARNING };
            canvas.put(&mut line, "       ↳ ", style, None);
            style.not_bold()
        }
    };
    let text = clipped(&visible(&row.text), line.width.into());
    canvas.put(&mut line, &text, style, None);
}
