//! A built program's source, and places in it.

mod files;
mod places;

pub(crate) use files::Files;
pub use places::BreakLocation;

use anyhow::Result;
use files::Traced;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use wavegrind_command::Recipe;
use wavegrind_findings::Location;
use wavegrind_front::{Expression, Given, Syntax};
use wavegrind_ir::{CType, Function, Module, Op, Span};
use wavegrind_machine::Profile;
use wavegrind_machine::compiler;

/// A stretch of one line of a [`Listing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub file: usize,
    /// Counted from 0, whatever `#line` directives say.
    pub row: usize,
    /// In bytes, counted from 0.
    pub column: usize,
    pub length: usize,
}

impl Line {
    pub(crate) fn is_on_row_of(self, other: Self) -> bool {
        (self.file, self.row) == (other.file, other.row)
    }
}

/// Stands for the text of a source, which several programs may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceId(u64);

/// One source file.
pub struct Listing {
    pub id: SourceId,
    text: Vec<u8>,
    start: u32,
    rows: Vec<Range<usize>>,
    syntax: Vec<(Range<usize>, Syntax)>,
    /// By row. A name may be found late, when the user tells of a file.
    traced: Vec<OnceLock<Traced>>,
}

impl Listing {
    fn new(text: &[u8], start: u32, rows: Vec<Range<usize>>) -> Self {
        Self {
            id: SourceId(FxBuildHasher.hash_one(text)),
            text: text.into(),
            start,
            traced: rows.iter().map(|_| OnceLock::new()).collect(),
            rows,
            syntax: wavegrind_front::highlight(text),
        }
    }

    /// A module may tell its lines and lack their text.
    pub fn has_text(&self) -> bool {
        !self.text.iter().all(u8::is_ascii_whitespace)
    }

    pub fn row_count(&self) -> usize {
        // What follows the last line's ending is no line.
        self.rows.len() - usize::from(self.rows.len() > 1 && self.rows.last().is_some_and(Range::is_empty))
    }

    pub fn text(&self, row: usize) -> &[u8] {
        &self.text[self.rows[row].clone()]
    }

    /// Where a place starts in the file.
    pub(crate) fn offset(&self, line: Line) -> usize {
        self.rows.get(line.row).map_or(0, |row| row.start) + line.column
    }

    /// The class of a row's byte, unless it is plain.
    pub fn syntax(&self, row: usize, column: usize) -> Option<Syntax> {
        let at = self.rows[row].start + column;
        let (range, syntax) = self.syntax.get(self.syntax.partition_point(|(range, _)| range.end <= at))?;
        range.contains(&at).then_some(*syntax)
    }
}

pub struct Program {
    pub module: Arc<Module>,
    pub listings: Vec<Listing>,
    profile: Profile,
    recipe: Arc<Recipe>,
    /// All that a breakpoint can stop at, in order.
    statements: Vec<Line>,
    resolved: Mutex<FxHashMap<BreakLocation, Option<Line>>>,
}

fn statements(function: &Function) -> impl Iterator<Item = Span> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    insts.filter(|inst| matches!(inst.op, Op::Statement(_))).map(|inst| inst.origin.span)
}

impl Program {
    pub(crate) fn new(built: &wavegrind_replay::Program) -> Self {
        let module = built.module.clone();
        let mut listings = Vec::from_iter(
            module.sources.files().iter().map(|file| Listing::new(file.text(), file.start(), file.lines().collect())),
        );
        if listings.is_empty() {
            // A module with no debug records has no source. No span lies in this one.
            listings.push(Listing::new(b"", u32::MAX, std::iter::once(0..0).collect()));
        }
        let mut program = Self {
            module,
            listings,
            profile: built.profile.clone(),
            recipe: built.recipe.clone(),
            statements: Vec::new(),
            resolved: Mutex::default(),
        };
        program.statements = program.find_statements();
        program
    }

    fn find_statements(&self) -> Vec<Line> {
        let functions = &self.module.functions;
        // A kernel's closing brace is where its wavefronts end.
        let ends = self.module.kernels.iter().filter_map(|kernel| self.end_of(&functions[kernel.function]));
        let mut all =
            Vec::from_iter(functions.values().flat_map(statements).filter_map(|at| self.line(at)).chain(ends));
        all.sort_unstable();
        all
    }

    fn end_of(&self, function: &Function) -> Option<Line> {
        function.blocks.values().filter_map(|block| self.line(block.end.span)).max()
    }

    pub fn banks(&self) -> u32 {
        self.profile.lds.banks
    }

    /// The name of a kernel's parameter, and what it points at.
    pub fn parameter(&self, kernel: &str, number: usize) -> Option<(&str, CType)> {
        let param = self.module.kernels.iter().find(|each| each.name == kernel)?.params.get(number)?;
        Some((&param.name, if let CType::Pointer(to) = &param.ty { to.ty.clone() } else { param.ty.clone() }))
    }

    /// For text from a macro, the macro's use.
    pub fn line(&self, span: Span) -> Option<Line> {
        let span = self.module.sources.outermost(span);
        let file = self.listings.partition_point(|listing| listing.start <= span.start).checked_sub(1)?;
        let rows = &self.listings[file].rows;
        let at = (span.start - self.listings[file].start) as usize;
        let row = rows.partition_point(|row| row.start <= at).checked_sub(1)?;
        Some(Line { file, row, column: at - rows[row].start, length: span.end.saturating_sub(span.start) as usize })
    }

    /// The file name and line number that the compiler knows a row by.
    fn presumed(&self, file: usize, row: usize) -> (&str, u32) {
        let listing = &self.listings[file];
        self.module.sources.line(listing.start + listing.rows[row].start as u32).unwrap_or_default()
    }

    /// The file name and line number that the user knows a row by.
    pub fn name(&self, file: usize, row: usize) -> (&str, u32) {
        self.name_of(Line { file, row, ..Line::default() })
    }

    /// The same for a stretch of a row, which a saved source may have on a later line.
    pub fn name_of(&self, at: Line) -> (&str, u32) {
        match self.listings[at.file].traced[at.row].get() {
            Some(Traced { file, line, breaks }) => {
                (file, line + breaks.partition_point(|&column| column <= at.column) as u32)
            }
            None => self.presumed(at.file, at.row),
        }
    }

    /// The place that a finding or an access names.
    pub fn find(&self, location: &Location) -> Option<Line> {
        let column = location.column.saturating_sub(1) as usize;
        let length = location.length as usize;
        self.listings.iter().enumerate().find_map(|(file, listing)| {
            let is_it = |&row: &usize| {
                self.presumed(file, row) == (&location.file, location.line)
                    && String::from_utf8_lossy(listing.text(row)).trim_end() == location.text.trim_end()
            };
            let likeliest = (location.line as usize).checked_sub(1).filter(|&row| row < listing.row_count());
            let mut rows = likeliest.into_iter().chain(0..listing.row_count());
            rows.find(is_it).map(|row| Line { file, row, column, length })
        })
    }

    /// Compiles an expression as if it ended the unit that a file belongs to.
    pub fn expression(&self, file: usize, variables: &[Given], text: &str) -> Result<Expression> {
        let starts_unit = |listing: &Listing| self.recipe.sources.iter().position(|source| source.text == listing.text);
        let source = self.listings[..=file].iter().rev().find_map(starts_unit).unwrap_or(0);
        compiler::expression(&self.profile, &self.recipe, source, variables, text).map_err(anyhow::Error::msg)
    }
}
