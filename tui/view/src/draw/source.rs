//! The source, with the call stack in its title, and the lanes below it.

use super::{Canvas, around, lanes};
use crate::action::{Action, SourceAction};
use crate::text::{visible, width};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Rect};
use wavegrind_model::{Line, Listing, Rerun};

pub fn draw(app: &App, rerun: &Rerun, canvas: &mut Canvas, area: Rect) {
    let story = app.debugger.finding_story();
    let wanted = rerun.listing(rerun.line().file).row_count() + 2 + story.as_ref().map_or(0, |story| story.len() + 2);
    let room = usize::from(area.height).saturating_sub(wanted).max((area.height * 2 / 5).into());
    let height = (app.lanes.len() + lanes::FRAME_ROWS).min(room) as u16;
    let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
    lanes::draw(app, rerun, canvas, bottom);
    let top = canvas.story(top, story, top.height * 2 / 5);

    let line = rerun.line();
    let frames = rerun.frames();
    let stack = frames.iter().enumerate().rev().map(|(number, frame)| {
        let call = format!("{}:{}", frame.function, rerun.line_name(frame.line.file, frame.line.row).1);
        if number == rerun.frame && frames.len() > 1 { format!("[{call}]") } else { call }
    });
    let file = rerun.line_name(line.file, line.row).0;
    let stack = Vec::from_iter(stack).join(" › ");
    let file = file.rsplit('/').next().unwrap_or(file);
    let title = format!("{stack} · {file} · command {} · steps follow the {}", rerun.command, app.debugger.follows());
    let inner = canvas.pane(top, &title, theme::STRONG);

    let listing = rerun.listing(line.file);
    let breakpoints = app.debugger.breakpoints.lines(rerun);
    let rows = around(app.source_row, listing.row_count(), inner.height.into());
    let digits = rows.clone().map(|row| rerun.line_name(line.file, row).1.to_string().len()).max().unwrap_or(0).max(2);
    for (row, mut area) in rows.zip(inner.rows()) {
        canvas.targets.push((area, Action::Source(SourceAction::PickRow(row))));
        let toggle = Some(Action::Source(SourceAction::ToggleBreakpoint(Some(row))));
        let has_breakpoint = breakpoints.iter().any(|(_, at)| (at.file, at.row) == (line.file, row));
        canvas.put(&mut area, if has_breakpoint { "●" } else { " " }, theme::ERROR, toggle);
        let number = format!("{:>digits$}", rerun.line_name(line.file, row).1);
        canvas.put(&mut area, &number, if row == app.source_row { theme::SELECTED } else { theme::FAINT }, toggle);
        canvas.put(&mut area, if row == line.row { " ▶ " } else { "   " }, theme::PRESENT, None);
        draw_text(listing, row, Some(line).filter(|line| line.row == row), canvas, area);
    }
}

/// A long line is scrolled so that its present statement shows.
fn draw_text(listing: &Listing, row: usize, statement: Option<Line>, canvas: &mut Canvas, mut area: Rect) {
    let text = listing.text(row);
    let marked = statement.map_or(0..0, |line| line.column..line.column + line.length);
    let is_far = width(&visible(&String::from_utf8_lossy(&text[..marked.start]))) + 8 > area.width.into();
    let start = if is_far { marked.start } else { 0 };
    canvas.put(&mut area, if is_far { "…" } else { "" }, theme::FAINT, None);
    let style = |at: usize| {
        let style = theme::syntax(listing.syntax(row, at));
        if marked.contains(&at) { style.patch(theme::STATEMENT) } else { style }
    };
    let columns = Vec::from_iter((start..text.len()).take(4 * usize::from(area.width)));
    for run in columns.chunk_by(|&a, &b| style(a) == style(b)) {
        canvas.put(
            &mut area,
            &visible(&String::from_utf8_lossy(&text[run[0]..=run[run.len() - 1]])),
            style(run[0]),
            None,
        );
    }
}
