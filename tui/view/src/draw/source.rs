//! The source, with the call stack in its title, the lanes below it and, in a wide terminal, memory beside it.

use super::{Canvas, around, lanes, memory};
use crate::action::{Action, Screen, SourceAction};
use crate::source::Piece;
use crate::text::{abbreviated, visible, width};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Rect};
use std::ops::Range;
use wavegrind_model::{Line, Listing, Rerun};

/// The breakpoint's mark and the present line's.
const MARGIN: usize = 4;
/// Of a function's name.
const MAX_NAME: usize = 40;

pub fn draw(app: &mut App, canvas: &mut Canvas, area: Rect) {
    let Some(rerun) = app.debugger.rerun() else { return };
    let line = rerun.line();
    let listing = rerun.listing(line.file);
    let caveats = rerun.caveats().map(|caveat| format!("note: {caveat}"));
    let story = Vec::from_iter(app.debugger.finding_story().into_iter().flatten().chain(caveats));
    let story = Some(story).filter(|story| !story.is_empty());
    let wanted = listing.row_count() + 2 + story.as_ref().map_or(0, |story| story.len() + 2);
    let spare = if app.has_memory_beside() { 0 } else { usize::from(area.height).saturating_sub(wanted) };
    let height = (app.source.lanes.len() + lanes::FRAME_ROWS).min(spare.max((area.height * 2 / 5).into())) as u16;
    let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
    app.source.lanes_scroll = lanes::draw(app, rerun, canvas, bottom);
    let mut top = canvas.story(top, story, top.height * 2 / 5);
    if app.has_memory_beside() {
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(top);
        memory::draw(app, canvas, right);
        top = left;
    }

    let style = if app.screen == Screen::Source { theme::STRONG } else { theme::PLAIN };
    let inner = canvas.pane(top, &title(app, rerun, top.width.into()), style);
    if !listing.has_text() {
        return canvas.lines(inner, [" The trace does not have the text of this source.".into()]);
    }
    let near = around(app.source.row, listing.row_count(), 2 * usize::from(inner.height));
    let numbers = near.map(|row| rerun.line_name(line.file, row).1);
    let digits = numbers.map(|number| number.to_string().len()).fold(2, usize::max);
    app.source.room = usize::from(inner.width).saturating_sub(digits + MARGIN);
    let (pieces, cursor) = app.source.pieces_around(listing, inner.height.into());
    let breakpoints = app.debugger.breakpoints.lines(rerun);
    for (index, mut area) in around(cursor, pieces.len(), inner.height.into()).zip(inner.rows()) {
        let piece = &pieces[index];
        let row = piece.row;
        let is_first = piece.bytes.start == 0;
        canvas.targets.push((area, Action::Source(SourceAction::PickRow(row, piece.bytes.start))));
        let toggle = Some(Action::Source(SourceAction::ToggleBreakpoint(Some(row))));
        let has_breakpoint = is_first && breakpoints.iter().any(|(_, at)| (at.file, at.row) == (line.file, row));
        canvas.put(&mut area, if has_breakpoint { "●" } else { " " }, theme::ERROR, toggle);
        let number = rerun.program.number_near(line, row).map(|number| number.to_string()).unwrap_or_default();
        let number = if is_first { &number } else { "┆" };
        let style = if index == cursor { theme::SELECTED } else { theme::FAINT };
        canvas.put(&mut area, &format!("{number:>digits$}"), style, toggle);
        let statement = if row == line.row { line.column..line.column + line.length } else { 0..0 };
        let is_present = row == line.row && piece.bytes.contains(&line.column);
        canvas.put(&mut area, if is_present { " ▶ " } else { "   " }, theme::PRESENT, None);
        draw_text(listing, piece, statement, canvas, area);
    }
}

/// The call stack and the place. If there is no room for all, the outer calls go first.
fn title(app: &App, rerun: &Rerun, room: usize) -> String {
    let frames = rerun.frames();
    let mut calls = Vec::from_iter(frames.iter().enumerate().rev().map(|(number, frame)| {
        let function = abbreviated(&frame.function, MAX_NAME);
        let call = match rerun.program.name_of(frame.line) {
            (_, 0) => function,
            (_, line) => format!("{function}:{line}"),
        };
        if number == rerun.frame && frames.len() > 1 { format!("[{call}]") } else { call }
    }));
    let Line { file, row, .. } = rerun.line();
    let file = rerun.line_name(file, row).0.rsplit('/').next().unwrap_or_default();
    let file = if file.is_empty() { String::new() } else { format!(" · {}", abbreviated(file, MAX_NAME)) };
    let place = format!("{file} · command {}", rerun.command);
    let mut stack = calls.join(" › ");
    while width(&stack) + width(&place) + MARGIN > room && calls.len() > rerun.frame + 1 {
        calls.remove(0);
        stack = format!("… › {}", calls.join(" › "));
    }
    let whole = format!("{stack}{place} · steps follow the {}", app.debugger.follows());
    if width(&whole) + MARGIN <= room { whole } else { stack + &place }
}

pub fn draw_text(listing: &Listing, piece: &Piece, statement: Range<usize>, canvas: &mut Canvas, mut area: Rect) {
    canvas.put(&mut area, &" ".repeat(piece.indent), theme::PLAIN, None);
    let text = listing.text(piece.row);
    let style = |at: usize| {
        let style = theme::syntax(listing.syntax(piece.row, at));
        if statement.contains(&at) { style.patch(theme::STATEMENT) } else { style }
    };
    for run in Vec::from_iter(piece.bytes.clone()).chunk_by(|&a, &b| style(a) == style(b)) {
        let shown = visible(&String::from_utf8_lossy(&text[run[0]..=run[run.len() - 1]]));
        canvas.put(&mut area, &shown, style(run[0]), None);
    }
}
