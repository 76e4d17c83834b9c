//! Lays out source that has lost its line breaks, as it does on its way through a C macro or a minifier.

use crate::Location;
use std::ops::Range;
use wavegrind_preprocess::{Kind, Token, scan};

/// A line of at most this many bytes is left as it is.
const LONGEST_PLAIN_LINE: usize = 140;
const INDENT: &str = "    ";
/// Deeper blocks are not indented further, so that the text grows no faster than the source.
const DEEPEST_INDENT: usize = 16;

/// A stretch of a line that gets a line of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Piece {
    bytes: Range<usize>,
    /// How many braces are open around it.
    depth: usize,
}

/// One line, cut into its statements if it is long.
#[derive(Clone, Debug)]
pub struct LaidOutLine {
    /// There is at least one, and together they are the line.
    pieces: Vec<Piece>,
}

impl LaidOutLine {
    pub fn new(line: &str) -> Self {
        let is_directive = line.trim_start().starts_with('#') || line.ends_with('\\');
        let mut pieces = vec![Piece { bytes: 0..line.len(), depth: 0 }];
        if line.len() <= LONGEST_PLAIN_LINE || is_directive {
            return Self { pieces };
        }
        let tokens = Vec::from_iter(scan(line.as_bytes()).filter(|token| token.kind != Kind::End));
        // A comment at its end does not make it long.
        if tokens.last().is_none_or(|last| last.span.end as usize <= LONGEST_PLAIN_LINE) {
            return Self { pieces };
        }
        let mut nesting = Nesting::default();
        let mut previous = None;
        for pair in tokens.windows(2) {
            let start = pair[1].span.start as usize;
            let ends_statement = nesting.pass(previous.replace(pair[0].kind), pair[0].kind);
            let closes_block = pair[1].kind == Kind::CloseBrace && nesting.brackets == 0;
            if (closes_block || ends_statement && !goes_on(line, &pair[0], &pair[1])) && line.is_char_boundary(start) {
                pieces.last_mut().into_iter().for_each(|last| last.bytes.end = start);
                pieces
                    .push(Piece { bytes: start..line.len(), depth: nesting.depth.saturating_sub(closes_block.into()) });
            }
        }
        Self { pieces }
    }

    pub fn rows(&self) -> usize {
        self.pieces.len()
    }

    /// The row, from 0, and the column that a column of the line has moved to.
    pub fn place(&self, column: u32) -> (usize, u32) {
        let at = column.saturating_sub(1) as usize;
        let row = self.pieces.partition_point(|piece| piece.bytes.start <= at) - 1;
        let piece = &self.pieces[row];
        (row, (piece.depth.min(DEEPEST_INDENT) * INDENT.len() + at - piece.bytes.start + 1) as u32)
    }

    /// The text of a row. `line` is what this was made from.
    pub fn row(&self, line: &str, row: usize) -> String {
        let Piece { bytes, depth } = self.pieces[row].clone();
        INDENT.repeat(depth.min(DEEPEST_INDENT)) + if self.rows() > 1 { line[bytes].trim_end() } else { line }
    }
}

impl Location {
    /// Its line or, of a long line, the statement that it lies in.
    pub fn statement(&self) -> String {
        let line = LaidOutLine::new(&self.text);
        line.row(&self.text, line.place(self.column).0)
    }
}

#[derive(Default)]
struct Nesting {
    /// The blocks that are open.
    depth: usize,
    /// The parentheses and the initialisers' braces that are open. No line ends within those.
    brackets: usize,
}

impl Nesting {
    /// Returns whether a line may end after this token.
    fn pass(&mut self, previous: Option<Kind>, token: Kind) -> bool {
        let is_within = self.brackets > 0;
        match token {
            Kind::OpenParen => self.brackets += 1,
            Kind::OpenBrace if is_within || previous == Some(Kind::Assign) => self.brackets += 1,
            Kind::CloseParen | Kind::CloseBrace if is_within => self.brackets -= 1,
            Kind::OpenBrace => self.depth += 1,
            Kind::CloseBrace => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        !is_within && self.brackets == 0 && matches!(token, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace)
    }
}

/// Whether `next` belongs on the line of a closing brace.
fn goes_on(line: &str, token: &Token, next: &Token) -> bool {
    let word = line.get(next.span.start as usize..next.span.end as usize);
    token.kind == Kind::CloseBrace && matches!(word, Some(";" | "else"))
}

/// A whole source, with its long lines laid out.
pub struct LaidOut {
    pub text: String,
    /// Each line of the source, with the number of its first row in the text.
    lines: Vec<(u32, LaidOutLine)>,
}

impl LaidOut {
    pub fn new(source: &str) -> Self {
        let mut text = String::new();
        let mut lines = Vec::new();
        let mut first = 1;
        for line in source.trim_end_matches(['\0', '\r', '\n']).lines() {
            let laid_out = LaidOutLine::new(line);
            text.extend((0..laid_out.rows()).map(|row| laid_out.row(line, row) + "\n"));
            let next = first + laid_out.rows() as u32;
            lines.push((std::mem::replace(&mut first, next), laid_out));
        }
        Self { text, lines }
    }

    /// The line and the column that a place in the source has moved to.
    pub fn place(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        let (first, laid_out) = self.lines.get(line.checked_sub(1)? as usize)?;
        let (row, column) = laid_out.place(column);
        Some((first + row as u32, column))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "\
kernel void k(global int *a, int n) {
    int steps[2] = {1, 2};
    for (int i = 0; i < n; i++) {
        if (a[i]) {
            printf(\"{;é\"); /* } */
        } else {
            a[i] = steps[i & 1];
        }
    }
}
";

    #[test]
    fn a_long_line_gets_its_lines_back() {
        let line = Vec::from_iter(KERNEL.lines().map(str::trim)).join(" ");
        let laid_out = LaidOut::new(&format!("#define N 4\n{line}\0"));
        assert_eq!(laid_out.text, format!("#define N 4\n{KERNEL}"));
        assert_eq!(laid_out.place(2, line.find("steps[i").unwrap() as u32 + 1), Some((8, 20)));
        assert_eq!(laid_out.place(1, 9), Some((1, 9)));
    }

    #[test]
    fn short_lines_and_directives_stay() {
        let source = format!("int f() {{ return 1; }}\n#define MANY {}\n", "f(); ".repeat(50));
        assert_eq!(LaidOut::new(&source).text, source);
    }
}
