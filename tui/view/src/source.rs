//! The source screen's state, and how long lines are wrapped.

use crate::text::{visible, width};
use std::ops::Range;
use wavegrind_model::{AcrossLanes, Listing};

/// A wrapped line goes on this much further in than it starts.
const HANGING_INDENT: usize = 4;
/// In a narrower pane, lines are cut off.
const MIN_ROOM: usize = 12;

pub struct Source {
    /// The cursor's row, and a byte there.
    pub row: usize,
    pub column: usize,
    /// Each displayed expression, and then each variable.
    pub lanes: Vec<AcrossLanes>,
    /// How many of those are scrolled out of view.
    pub lanes_scroll: usize,
    /// Whether a wide terminal has memory beside the source.
    pub wants_memory: bool,
    /// The columns that the text had when it was last drawn.
    pub room: usize,
}

/// What one line of the screen has of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub row: usize,
    pub bytes: Range<usize>,
    pub indent: usize,
}

/// Each character's first byte, and its width on the screen.
fn characters(text: &[u8]) -> Vec<(usize, usize)> {
    let mut all = Vec::with_capacity(text.len());
    let mut start = 0;
    for chunk in text.utf8_chunks() {
        let shown = |letter: char| if matches!(letter, ' '..='~') { 1 } else { width(&visible(&letter.to_string())) };
        all.extend(chunk.valid().char_indices().map(|(at, letter)| (start + at, shown(letter))));
        start += chunk.valid().len();
        all.extend((!chunk.invalid().is_empty()).then_some((start, 1)));
        start += chunk.invalid().len();
    }
    all
}

/// Breaks a row after a space or a comma where one is near, and else at the edge.
fn wrap(text: &[u8], row: usize, room: usize) -> Vec<Piece> {
    let room = room.max(MIN_ROOM);
    let text = text.trim_ascii_end();
    let characters = characters(text);
    let blanks = characters.iter().take_while(|&&(at, _)| text[at].is_ascii_whitespace());
    let hanging = (blanks.map(|&(_, width)| width).sum::<usize>() + HANGING_INDENT).min(room / 3);
    let mut pieces = Vec::new();
    let mut rest = &characters[..];
    let mut start = 0;
    loop {
        let indent = if pieces.is_empty() { 0 } else { hanging };
        let left =
            rest.iter().scan(room - indent, |left, &(_, width)| left.checked_sub(width).inspect(|&less| *left = less));
        let fitting = left.count().max(1);
        if fitting >= rest.len() {
            pieces.push(Piece { row, bytes: start..text.len(), indent });
            return pieces;
        }
        let gap = (fitting / 2..fitting).rfind(|&index| matches!(text[rest[index].0], b' ' | b',' | b';'));
        rest = &rest[gap.map_or(fitting, |gap| gap + 1)..];
        pieces.push(Piece { row, bytes: start..rest[0].0, indent });
        start = rest[0].0;
    }
}

impl Source {
    pub fn new() -> Self {
        Self { row: 0, column: 0, lanes: Vec::new(), lanes_scroll: 0, wants_memory: true, room: usize::MAX }
    }

    /// The pieces of the rows within some distance of the cursor, and the index of the cursor's own.
    pub fn pieces_around(&self, listing: &Listing, distance: usize) -> (Vec<Piece>, usize) {
        let rows = self.row.saturating_sub(distance)..listing.row_count().min(self.row.saturating_add(distance) + 1);
        let pieces = Vec::from_iter(rows.flat_map(|row| wrap(listing.text(row), row, self.room)));
        let up_to_cursor = pieces.partition_point(|piece| (piece.row, piece.bytes.start) <= (self.row, self.column));
        (pieces, up_to_cursor.saturating_sub(1))
    }

    /// Moves the cursor by lines of the screen.
    pub fn move_by(&mut self, listing: &Listing, lines: isize) {
        let (pieces, at) = self.pieces_around(listing, lines.unsigned_abs());
        let Some(piece) = pieces.get(at.saturating_add_signed(lines)).or(pieces.last()) else { return };
        self.row = piece.row;
        self.column = piece.bytes.start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str, room: usize) -> Vec<String> {
        let line = |piece: Piece| " ".repeat(piece.indent) + &text[piece.bytes];
        wrap(text.as_bytes(), 0, room).into_iter().map(line).collect()
    }

    #[test]
    fn a_long_row_goes_on_further_in() {
        assert_eq!(
            lines("  sum = first + second + third;", 18),
            ["  sum = first + ", "      second + ", "      third;"]
        );
        assert_eq!(lines("漢字漢字漢字漢字", 12), ["漢字漢字漢字", "    漢字"]);
        assert_eq!(lines("", 12), [""]);
    }
}
