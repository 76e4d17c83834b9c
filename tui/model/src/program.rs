//! A built program's source, and places in it.

use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::Recipe;
use wavegrind_findings::Location;
use wavegrind_front::{Expression, Given, Syntax};
use wavegrind_ir::{CType, Function, Module, Op, Span};
use wavegrind_machine::Profile;
use wavegrind_machine::compiler;
use wavegrind_session::SOURCE_NAME;
use wavegrind_trace::Placed;

/// A stretch of one line of a [`Listing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// One source file.
pub struct Listing {
    text: Vec<u8>,
    start: u32,
    rows: Vec<Range<usize>>,
    syntax: Vec<(Range<usize>, Syntax)>,
}

impl Listing {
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

/// Where a breakpoint is asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Line(Option<String>, u32),
    Function(String),
}

pub struct Program {
    pub module: Arc<Module>,
    pub listings: Vec<Listing>,
    profile: Profile,
    recipe: Arc<Recipe>,
    /// The file that source from a string was read from, if a finding has traced it.
    source_name: Option<String>,
}

fn statements(function: &Function) -> impl Iterator<Item = Span> {
    let insts = function.blocks.values().flat_map(|block| &block.insts);
    insts.filter(|inst| matches!(inst.op, Op::Statement(_))).map(|inst| inst.origin.span)
}

impl Program {
    pub fn new(built: &wavegrind_replay::Program, findings: &[Placed]) -> Self {
        let module = built.module.clone();
        let profile = built.profile.clone();
        let recipe = built.recipe.clone();
        let listings = module.sources.files().iter().map(|file| Listing {
            text: file.text().into(),
            start: file.start(),
            rows: file.lines().collect(),
            syntax: wavegrind_front::highlight(file.text()),
        });
        let listings = listings.collect();
        let mut program = Self { module, listings, profile, recipe, source_name: None };
        let mut pairs = findings.iter().flat_map(|placed| placed.raw.locations.iter().zip(&placed.locations));
        let traced = pairs
            .find(|(raw, placed)| raw.file == SOURCE_NAME && raw.line == placed.line && program.find(raw).is_some());
        program.source_name = traced.map(|(_, placed)| placed.file.clone());
        program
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

    fn presumed(&self, file: usize, row: usize) -> (&str, u32) {
        let listing = &self.listings[file];
        self.module.sources.line(listing.start + listing.rows[row].start as u32).unwrap_or_default()
    }

    /// The file name and line number that the user knows a row by.
    pub fn name(&self, file: usize, row: usize) -> (&str, u32) {
        let (name, number) = self.presumed(file, row);
        (self.source_name.as_deref().filter(|_| name == SOURCE_NAME).unwrap_or(name), number)
    }

    /// The place that a finding names.
    pub fn find(&self, location: &Location) -> Option<Line> {
        let column = location.column.saturating_sub(1) as usize;
        let length = location.length as usize;
        self.listings.iter().enumerate().find_map(|(file, listing)| {
            let is_it = |&row: &usize| {
                self.presumed(file, row) == (&location.file, location.line)
                    && String::from_utf8_lossy(listing.text(row)) == location.text
            };
            (0..listing.row_count()).find(is_it).map(|row| Line { file, row, column, length })
        })
    }

    /// The first statement at or after a place. A line with no file is one of the main file.
    pub fn resolve(&self, place: &Place) -> Option<Line> {
        let functions = self.module.functions.values();
        match place {
            Place::Function(name) => functions
                .filter(|function| function.name == *name)
                .flat_map(statements)
                .filter_map(|at| self.line(at))
                .min(),
            Place::Line(file, number) => {
                let kernels = self.module.kernels.iter().map(|kernel| self.module.functions[kernel.function].span);
                let main_files = Vec::from_iter(kernels.filter_map(|span| Some(self.line(span)?.file)));
                let fits = |line: &Line| {
                    let (name, own) = self.name(line.file, line.row);
                    let is_named = |file: &String| name == SOURCE_NAME || std::path::Path::new(name).ends_with(file);
                    own >= *number && file.as_ref().map_or(main_files.contains(&line.file), is_named)
                };
                // A kernel's closing brace is where its wavefronts end.
                let entries = self.module.kernels.iter().map(|kernel| &self.module.functions[kernel.function]);
                let ends = entries
                    .filter_map(|entry| entry.blocks.values().filter_map(|block| self.line(block.end.span)).max());
                let lines = functions.flat_map(statements).filter_map(|span| self.line(span)).chain(ends);
                lines.filter(fits).min_by_key(|line| (self.name(line.file, line.row).1, *line))
            }
        }
    }

    /// Compiles an expression as if it ended the unit that a file belongs to.
    pub fn expression(&self, file: usize, variables: &[Given], text: &str) -> Result<Expression> {
        let starts_unit = |listing: &Listing| self.recipe.sources.iter().position(|source| source.text == listing.text);
        let source = self.listings[..=file].iter().rev().find_map(starts_unit).unwrap_or(0);
        compiler::expression(&self.profile, &self.recipe, source, variables, text).map_err(anyhow::Error::msg)
    }
}
