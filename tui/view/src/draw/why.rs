//! The chain that made a value, the selected link's operands and, in a wide terminal, its source.

use super::{Canvas, around, source};
use crate::action::{Action, WhyAction};
use crate::app::WIDE;
use crate::source::Piece;
use crate::text::{clipped, visible, width, wrapped};
use crate::{App, theme};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use wavegrind_model::{Chain, Fact, Flaw, Link, Role, UNDEFINED};

const BORDERS: usize = 2;
/// The chain keeps this many rows, however many operands there are.
const LEAST_LINKS: usize = 3;
/// A statement that is longer is cut short above its operands.
const MAX_DEED_ROWS: usize = 4;
/// A narrower chain leaves out the work-items.
const ROOM_FOR_ITEMS: usize = 110;

pub fn draw(app: &App, chain: &Chain, canvas: &mut Canvas, area: Rect) {
    let link = &chain.links[app.why.link];
    let is_wide = area.width >= WIDE && link.statement.is_some();
    let columns = usize::from(if is_wide { area.width / 2 } else { area.width });
    let story = story(link, columns.saturating_sub(BORDERS + 2));
    let height = usize::from(area.height);
    // The panes keep their sizes as the selection moves, as far as the links let them.
    let wanted = (story.len() + link.operands.len() + BORDERS).max(height / 2);
    let links = (chain.links.len() + BORDERS).min(height.saturating_sub(wanted).max(LEAST_LINKS + BORDERS));
    let [top, mut bottom] = Layout::vertical([Constraint::Length(links as u16), Constraint::Fill(1)]).areas(area);
    draw_chain(app, chain, canvas, top);
    if is_wide {
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(bottom);
        draw_source(link, canvas, right);
        bottom = left;
    }

    let title = format!("#{} · {}", app.why.link + 1, place(link, true));
    let inner = canvas.pane(bottom, &title, theme::STRONG);
    let [above, below] = Layout::vertical([Constraint::Length(story.len() as u16), Constraint::Fill(1)]).areas(inner);
    canvas.lines(above, story);
    draw_operands(app, link, canvas, below);
}

fn fact_text(fact: &Fact) -> String {
    let mark = if fact.flaw == Some(Flaw::Differs) { " ≠" } else { "" };
    visible(&format!("{fact}{mark}")).replace(UNDEFINED, "?")
}

fn fact_style(fact: &Fact) -> Style {
    match fact.flaw {
        None => theme::PLAIN,
        Some(Flaw::Undefined) => theme::UNDEFINED,
        Some(_) => theme::WARNING,
    }
}

fn padded(text: &str, room: usize) -> String {
    let text = clipped(text, room);
    format!("{text}{}", " ".repeat(room.saturating_sub(width(&text))))
}

/// In full, or as the command and the line alone.
fn place(link: &Link, in_full: bool) -> String {
    let line = link.statement.as_ref().map(|at| at.program.name_of(at.line));
    let parts = match in_full {
        true => {
            let location = line.map(|(file, line)| format!("{}:{line}", file.rsplit('/').next().unwrap_or(file)));
            [Some(format!("command {}", link.command)), Some(link.who.clone()), location]
        }
        false => [Some(format!("cmd {}", link.command)), None, line.map(|(_, line)| format!("line {line}"))],
    };
    visible(&Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" · "))
}

fn draw_chain(app: &App, chain: &Chain, canvas: &mut Canvas, area: Rect) {
    let count = chain.links.len();
    let length = if count > 1 { format!(" · {count} links, back in time") } else { String::new() };
    let inner = canvas.pane(area, &format!("Why {}{length}", chain.question), theme::STRONG);
    let room = usize::from(inner.width);
    let shown = around(app.why.link, count, inner.height.into());
    let links = &chain.links[shown.clone()];
    let places = Vec::from_iter(links.iter().map(|link| place(link, room >= ROOM_FOR_ITEMS)));
    let digits = count.to_string().len();
    let fact_width = links.iter().map(|link| width(&fact_text(&link.fact))).max().unwrap_or(0).min(room / 3);
    let place_width = places.iter().map(|place| width(place)).max().unwrap_or(0).min(room / 3);
    let longest_deed = shown.clone().map(|index| width(&chain.summary(index))).max().unwrap_or(0);
    let deed_width = longest_deed.min(room.saturating_sub(digits + fact_width + place_width + 7));
    for ((index, place), mut row) in shown.zip(places).zip(inner.rows()) {
        let link = &chain.links[index];
        let is_selected = index == app.why.link;
        canvas.targets.push((row, Action::Why(WhyAction::PickLink(index))));
        canvas.put(&mut row, if link.is_origin { "◆" } else { " " }, theme::ERROR, None);
        let number = format!("{:>digits$}", index + 1);
        canvas.put(&mut row, &number, if is_selected { theme::SELECTED } else { theme::FAINT }, None);
        canvas.put(&mut row, if is_selected { "▶ " } else { "  " }, theme::PRESENT, None);
        canvas.put(&mut row, &padded(&fact_text(&link.fact), fact_width), fact_style(&link.fact), None);
        let deed = format!("  {}  ", padded(&visible(&chain.summary(index)), deed_width));
        canvas.put(&mut row, &deed, if is_selected { theme::STRONG } else { theme::PLAIN }, None);
        canvas.put(&mut row, &clipped(&place, place_width), theme::FAINT, None);
    }
}

/// The statement, what it gives, and any notes.
fn story(link: &Link, room: usize) -> Vec<Line<'static>> {
    let styled = |text: &str, style| {
        Vec::from_iter(wrapped(text, room).into_iter().map(|line| Line::styled(format!(" {line}"), style)))
    };
    let mut lines = styled(&link.deed, theme::STRONG);
    lines.truncate(MAX_DEED_ROWS);
    lines.extend(link.notes.iter().flat_map(|note| styled(note, theme::WARNING)));
    let lead_in = match link.operands.is_empty() {
        true => format!("The chain ends here, with {}.", fact_text(&link.fact)),
        false if link.fact.value.is_empty() => "Choose one:".into(),
        false => format!("{}, from:", fact_text(&link.fact)),
    };
    lines.extend(styled(&lead_in, theme::FAINT));
    lines
}

fn draw_operands(app: &App, link: &Link, canvas: &mut Canvas, area: Rect) {
    let count = link.operands.len();
    let shown = around(app.why.operand, count, area.height.into());
    let widths = link.operands[shown.clone()].iter().map(|operand| width(&fact_text(&operand.fact)));
    let fact_width = widths.max().unwrap_or(0).min(usize::from(area.width) * 3 / 5);
    let last = shown.end.saturating_sub(1);
    for (index, mut row) in shown.zip(area.rows()) {
        let operand = &link.operands[index];
        canvas.targets.push((row, Action::Why(WhyAction::PickOperand(index))));
        canvas.put(&mut row, if link.followed == Some(index) { " → " } else { "   " }, theme::PRESENT, None);
        let is_minor = operand.fact.flaw.is_none() && operand.role >= Role::Address;
        let style = if is_minor { theme::FAINT } else { fact_style(&operand.fact) };
        let style = if index == app.why.operand { style.not_dim().reversed() } else { style };
        canvas.put(&mut row, &padded(&fact_text(&operand.fact), fact_width), style, None);
        let more = if index == last && last + 1 < count {
            format!("  (and {} more)", count - 1 - last)
        } else {
            String::new()
        };
        let explanation = clipped(&visible(&format!("  {}{more}", operand.explanation())), row.width.into());
        canvas.put(
            &mut row,
            &explanation,
            if operand.role == Role::Skip { theme::WARNING } else { theme::FAINT },
            None,
        );
    }
}

fn draw_source(link: &Link, canvas: &mut Canvas, area: Rect) {
    let Some(statement) = &link.statement else { return };
    let line = statement.line;
    let listing = &statement.program.listings[line.file];
    let inner = canvas.pane(area, &statement.function, theme::PLAIN);
    if !listing.has_text() {
        return canvas.lines(inner, [" The trace does not have the text of this source.".into()]);
    }
    let rows = around(line.row, listing.row_count(), inner.height.into());
    let number = |row| statement.program.number_near(line, row).map(|number| number.to_string()).unwrap_or_default();
    let digits = rows.clone().map(|row| number(row).len()).fold(2, usize::max);
    for (row, mut area) in rows.zip(inner.rows()) {
        let is_own = row == line.row;
        canvas.put(&mut area, &format!(" {:>digits$}", number(row)), theme::FAINT, None);
        canvas.put(&mut area, if is_own { " ▶ " } else { "   " }, theme::PRESENT, None);
        // A long line starts at its statement.
        let start = if is_own && line.column >= usize::from(area.width) { line.column } else { 0 };
        let bytes = start..listing.text(row).len().min(start + 4 * usize::from(area.width));
        let marked = if is_own { line.column..line.column + line.length } else { 0..0 };
        source::draw_text(listing, &Piece { row, bytes, indent: 0 }, marked, canvas, area);
    }
}
