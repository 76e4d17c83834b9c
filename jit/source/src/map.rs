//! Gives every byte of every file a number, and turns spans back into positions.

use crate::{Position, Resolved, Span};
use std::sync::{Arc, OnceLock};

/// Of a longer chain of macros, the middle is left out.
const MAX_MACROS_SHOWN: usize = 16;

/// What a `#line` directive says of the text from `offset` on.
#[derive(Clone, Debug)]
struct LineMark {
    offset: u32,
    line: u32,
    file: Option<String>,
}

/// One file's name and text.
#[derive(Clone, Debug)]
pub struct SourceFile {
    name: String,
    text: Arc<[u8]>,
    start: u32,
    line_starts: OnceLock<Vec<u32>>,
    marks: Vec<LineMark>,
    is_outline: bool,
    is_library: bool,
}

impl SourceFile {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Whether its text is unknown, and blanks stand in for it.
    pub fn is_outline(&self) -> bool {
        self.is_outline
    }

    /// The number of its first byte.
    pub fn start(&self) -> u32 {
        self.start
    }

    /// The bytes of each line, without its ending.
    pub fn lines(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.line_starts().iter().map(|&start| {
            let (start, rest) = (start as usize, &self.text[start as usize..]);
            start..start + rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(rest.len())
        })
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends_line = |at: usize| match self.text[at] {
                b'\r' => self.text.get(at + 1) != Some(&b'\n'),
                byte => byte == b'\n',
            };
            let later = (0..self.text.len()).filter(|&at| ends_line(at)).map(|at| at as u32 + 1);
            std::iter::once(0).chain(later).collect()
        })
    }

    fn line_index(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    /// The file name and line number that `#line` directives give to an offset.
    fn presumed(&self, offset: u32) -> (&str, u32) {
        let index = self.line_index(offset);
        match self.marks[..self.marks.partition_point(|mark| mark.offset <= offset)].last() {
            None => (&self.name, index as u32 + 1),
            Some(mark) => {
                let lines_since = (index - self.line_index(mark.offset)) as u32;
                (mark.file.as_deref().unwrap_or(&self.name), mark.line.wrapping_add(lines_since))
            }
        }
    }

    fn position(&self, span: Span) -> Position {
        let offset = span.start - self.start;
        let line_start = self.line_starts()[self.line_index(offset)];
        let rest = &self.text[line_start as usize..];
        let text = rest.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let column = offset - line_start;
        let (file, line) = self.presumed(offset);
        Position {
            file: file.to_owned(),
            line,
            column: column + 1,
            length: span.end.saturating_sub(span.start).min((text.len() as u32).saturating_sub(column)),
            text: if self.is_outline { String::new() } else { String::from_utf8_lossy(text).into_owned() },
        }
    }
}

/// One use of a macro.
#[derive(Clone, Copy, Debug)]
struct Expansion {
    /// Where the definition spells the macro's name.
    name: (u32, u32),
    call: Span,
}

/// Every file of one program. Clones share their content.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    /// Expansion `n` is at index `n - 1`, and comes after the one that holds its call.
    expansions: Arc<Vec<Expansion>>,
}

impl SourceMap {
    /// Returns the number of the file's first byte. All files together must stay below 4 GiB.
    pub fn add_file(&mut self, name: &str, text: Arc<[u8]>) -> u32 {
        let start = self.end();
        self.files.push(SourceFile {
            name: name.into(),
            text,
            start,
            line_starts: OnceLock::new(),
            marks: Vec::new(),
            is_outline: false,
            is_library: false,
        });
        start
    }

    /// Adds a file whose text is unknown. `blanks` has room for each line and column that a span will name.
    pub fn add_outline(&mut self, name: &str, blanks: Arc<[u8]>, is_library: bool) -> u32 {
        let start = self.add_file(name, blanks);
        if let Some(file) = self.files.last_mut() {
            file.is_outline = true;
            file.is_library = is_library;
        }
        start
    }

    /// Whether a span lies in a file that is no header of a compiler or a library. Only such places help the user.
    pub fn is_users(&self, span: Span) -> bool {
        self.file_index(span.start).is_some_and(|index| !self.files[index].is_library)
    }

    /// The first number that no file has. Each file has one more than it has bytes, for its end.
    pub fn end(&self) -> u32 {
        self.files.last().map_or(1, |file| file.start + file.text.len() as u32 + 1)
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    fn file_index(&self, at: u32) -> Option<usize> {
        self.files.partition_point(|file| file.start <= at).checked_sub(1).filter(|_| at < self.end())
    }

    /// Records a use of the macro whose definition spells its name at `name`, and returns its number.
    pub fn add_expansion(&mut self, name: Span, call: Span) -> u32 {
        let expansions = Arc::make_mut(&mut self.expansions);
        expansions.push(Expansion { name: (name.start, name.end), call });
        expansions.len() as u32
    }

    fn expansion(&self, span: Span) -> Option<Expansion> {
        self.expansions.get((span.expansion as usize).checked_sub(1)?).copied()
    }

    /// Records a `#line` directive: the line that starts at `at` has this number.
    pub fn mark_line(&mut self, at: u32, line: u32, name: Option<String>) {
        let Some(index) = self.file_index(at) else { return };
        let file = &mut self.files[index];
        let offset = at - file.start;
        // A file that is included again repeats its directives.
        if file.marks.last().is_none_or(|last| last.offset < offset) {
            let name = name.or_else(|| file.marks.last()?.file.clone());
            file.marks.push(LineMark { offset, line, file: name });
        }
    }

    /// The use of the outermost macro that the span came through, or the span itself.
    pub fn outermost(&self, mut span: Span) -> Span {
        while let Some(expansion) = self.expansion(span) {
            span = expansion.call;
        }
        span
    }

    /// A span, and then the use of each macro that it came through, innermost first.
    pub fn through_macros(&self, span: Span) -> impl Iterator<Item = Span> {
        std::iter::successors(Some(span), |&span| Some(self.expansion(span)?.call))
    }

    /// The file name and line of a numbered byte.
    pub fn line(&self, at: u32) -> Option<(&str, u32)> {
        let file = &self.files[self.file_index(at)?];
        Some(file.presumed(at - file.start))
    }

    /// The bytes that a span covers, where they are spelt.
    pub fn spelling(&self, span: Span) -> Option<&[u8]> {
        let file = &self.files[self.file_index(span.start)?];
        file.text.get((span.start - file.start) as usize..span.end.checked_sub(file.start)? as usize)
    }

    /// A span that covers both. Where one is an argument of the macro that produced the other, it is
    /// the one in the macro's body, which resolves to the whole use.
    pub fn join(&self, first: Span, second: Span) -> Span {
        let mut a = first;
        let mut b = second;
        while a.expansion != b.expansion {
            let deeper = if a.expansion > b.expansion { &mut a } else { &mut b };
            let Some(expansion) = self.expansion(*deeper) else { return first };
            *deeper = expansion.call;
        }
        let encloses =
            |outer: Span, inner: Span| outer != inner && outer.start <= inner.start && inner.end <= outer.end;
        if a != first && encloses(a, b) || b.start == 0 {
            first
        } else if b != second && encloses(b, a) || a.start == 0 {
            second
        } else {
            Span { start: a.start.min(b.start), end: a.end.max(b.end), expansion: a.expansion }
        }
    }

    fn position(&self, span: Span) -> Option<Position> {
        Some(self.files[self.file_index(span.start)?].position(span))
    }

    /// `None` for the default span, which generated code carries.
    pub fn resolve(&self, mut span: Span) -> Option<Resolved> {
        let mut uses = Vec::new();
        while let Some(Expansion { name: (start, end), call }) = self.expansion(span) {
            uses.push((Span { start, end, expansion: 0 }, std::mem::replace(&mut span, call)));
        }
        if uses.len() > MAX_MACROS_SHOWN {
            uses.drain(MAX_MACROS_SHOWN / 2..uses.len() - MAX_MACROS_SHOWN / 2);
        }
        let describe = |(name, at)| Some((String::from_utf8_lossy(self.spelling(name)?).into(), self.position(at)?));
        let macros = uses.into_iter().rev().map(describe).collect::<Option<_>>()?;
        Some(Resolved { position: self.position(span)?, macros })
    }
}
