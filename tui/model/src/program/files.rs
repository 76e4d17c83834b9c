//! Gives the rows of a program's source the files and lines that the user knows them by.
//!
//! OpenCL is handed only a string. The trace's findings tell where some of its lines came from, and a search of the
//! user's folders, the same as for findings, tells the rest.

use super::{Line, Program};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};
use wavegrind_findings::Location;
use wavegrind_findings::layout::LaidOutLine;
use wavegrind_report::{SourceFinder, is_generated, read_text};
use wavegrind_session::SOURCE_NAME;
use wavegrind_trace::Placed;

/// Where a file has a row.
pub(super) struct Traced {
    pub file: String,
    pub line: u32,
    /// A saved source has a long row on several lines. These are the columns at which the later ones start.
    pub breaks: Vec<usize>,
}

impl Traced {
    fn at(file: &str, line: u32) -> Self {
        Self { file: file.into(), line, breaks: Vec::new() }
    }
}

/// The user's files.
#[derive(Default)]
pub(crate) struct Files {
    finder: SourceFinder,
    /// Folders and single files, in the order in which they are searched.
    roots: Vec<PathBuf>,
    /// The lines of those that have been read.
    texts: FxHashMap<PathBuf, Vec<String>>,
}

impl Files {
    /// Returns whether it is new.
    pub fn add(&mut self, root: &Path) -> bool {
        let new = root.canonicalize().ok().filter(|root| !self.roots.contains(root));
        new.map(|root| self.roots.push(root)).is_some()
    }

    /// The files that a name may stand for.
    fn candidates(&self, name: &str) -> Vec<PathBuf> {
        let under = |root: &PathBuf| if is_same_file(root, name.as_ref()) { root.clone() } else { root.join(name) };
        self.roots.iter().map(under).filter_map(|path| path.canonicalize().ok()).collect()
    }

    /// The file that has a row, as the trace has it, at the line that it is known by, and the row's margin there.
    pub fn holder(&mut self, program: &Program, file: usize, row: usize) -> Option<(PathBuf, usize)> {
        let (name, number) = program.name(file, row);
        let listing = &program.listings[file];
        let text = String::from_utf8_lossy(listing.text(row));
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        self.candidates(name).into_iter().find_map(|path| {
            let read = || read_text(&path).unwrap_or_default().lines().map(String::from).collect();
            let lines = self.texts.entry(path.clone()).or_insert_with(read);
            let (margin, _) = lines.get((number as usize).wrapping_sub(1))?.split_once(text.trim_end())?;
            Some((path, margin.encode_utf16().count()))
        })
    }

    /// Names all that can be named. What a finding says comes first.
    pub fn trace(&mut self, program: &Program, findings: &[Placed]) {
        let is_ours =
            |placed: &&Placed| program.module.kernels.iter().any(|own| placed.raw.kernel == Some(own.name.clone()));
        let pairs = findings.iter().filter(is_ours).flat_map(|each| each.raw.locations.iter().zip(&each.locations));
        let pairs =
            pairs.flat_map(|(raw, placed)| [(raw, placed)].into_iter().chain(raw.chain.iter().zip(&placed.chain)));
        let mut searched = Vec::new();
        for (raw, placed) in pairs.filter(|(raw, placed)| raw.file != placed.file) {
            let Some(at) = program.find(raw).filter(|at| !program.is_traced(*at)) else { continue };
            if is_generated(placed.file.as_ref()) {
                program.trace_to_saved(at.file, &placed.file);
                continue;
            }
            if !searched.contains(&&placed.file) {
                searched.push(&placed.file);
                self.search(program, &self.candidates(&placed.file));
            }
            if !program.is_traced(at) {
                program.trace_around(at, raw, placed);
            }
        }
        self.search_all(program);
    }

    pub fn search_all(&mut self, program: &Program) {
        self.search(program, &self.roots.clone());
    }

    fn search(&mut self, program: &Program, roots: &[PathBuf]) {
        for (file, listing) in program.listings.iter().enumerate() {
            let is_unnamed = |row: usize| program.name(file, row).0 == SOURCE_NAME;
            if !program.statements.iter().any(|at| at.file == file && is_unnamed(at.row)) {
                continue;
            }
            let places = self.finder.find_all(roots, &String::from_utf8_lossy(&listing.text));
            for (row, place) in places.into_iter().enumerate().take(listing.row_count()) {
                if let Some((name, line)) = place.filter(|_| is_unnamed(row)) {
                    _ = listing.traced[row].set(Traced::at(&name, line));
                }
            }
        }
        program.resolved.lock().clear();
    }
}

/// Whether two names are those of one file or, if one is not at hand, whether the shorter is the end of the longer.
pub(super) fn is_same_file(first: &Path, second: &Path) -> bool {
    if first == second || first.file_name() != second.file_name() || first.file_name().is_none() {
        return first == second;
    }
    if let (Ok(first), Ok(second)) = (first.canonicalize(), second.canonicalize()) {
        return first == second;
    }
    let [first, second] = [first, second].map(|path| {
        PathBuf::from_iter(
            path.components().skip_while(|part| matches!(part, Component::CurDir | Component::ParentDir)),
        )
    });
    first.ends_with(&second) || second.ends_with(first)
}

impl Program {
    fn is_traced(&self, at: Line) -> bool {
        self.listings[at.file].traced[at.row].get().is_some()
    }

    /// Names rows after a finding whose file is not at hand. A source may be put together from several files, so unless
    /// the lines have kept their numbers, only the finding's function is known to come from that one.
    fn trace_around(&self, at: Line, raw: &Location, placed: &Location) {
        let listing = &self.listings[at.file];
        let rows = if raw.line == placed.line { 0..=listing.row_count() - 1 } else { self.function_rows(at) };
        for row in rows {
            let (name, number) = self.presumed(at.file, row);
            let line = number.checked_add(placed.line).and_then(|sum| sum.checked_sub(raw.line));
            if let Some(line) = line.filter(|_| name == raw.file) {
                _ = listing.traced[row].set(Traced::at(&placed.file, line));
            }
        }
    }

    fn function_rows(&self, at: Line) -> RangeInclusive<usize> {
        let mut extents = self.module.functions.values().filter_map(|function| {
            let start = self.line(function.span).filter(|start| start.file == at.file)?;
            Some(start.row..=self.end_of(function)?.row)
        });
        extents.find(|rows| rows.contains(&at.row)).unwrap_or(at.row..=at.row)
    }

    /// Names rows after the file that `--save-sources` has made of their source.
    fn trace_to_saved(&self, file: usize, name: &str) {
        let listing = &self.listings[file];
        let mut line = 1;
        for row in 0..listing.row_count() {
            let text = String::from_utf8_lossy(listing.text(row));
            let laid_out = LaidOutLine::new(&text);
            let piece_at = |column: usize| laid_out.place(column as u32 + 1).0;
            let breaks = (1..text.len()).filter(|&column| piece_at(column) != piece_at(column - 1)).collect();
            _ = listing.traced[row].set(Traced { breaks, ..Traced::at(name, line) });
            line += laid_out.rows() as u32;
        }
    }
}
