//! Finds the statement at which a breakpoint stops.

use super::files::is_same_file;
use super::{Line, Program, SourceId, statements};
use wavegrind_findings::text::demangle;
use wavegrind_session::SOURCE_NAME;

/// Where a breakpoint is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BreakLocation {
    /// A line with no file is one of a file that defines a kernel.
    Line(Option<String>, u32),
    Function(String),
    /// A row of a source, in each program that has that source.
    Row(SourceId, usize),
}

impl Program {
    /// The first statement at or after a place.
    pub fn resolve(&self, place: &BreakLocation) -> Option<Line> {
        *self.resolved.lock().entry(place.clone()).or_insert_with(|| match place {
            BreakLocation::Function(name) => {
                let is_wanted = |symbol: &str| symbol == name || demangle(symbol) == *name;
                let functions = self.module.functions.values().filter(|function| is_wanted(&function.name));
                functions.flat_map(statements).filter_map(|span| self.line(span)).min()
            }
            BreakLocation::Line(file, number) => self.resolve_line(file.as_deref(), *number),
            &BreakLocation::Row(source, row) => {
                self.statements.iter().copied().find(|at| self.listings[at.file].id == source && at.row >= row)
            }
        })
    }

    fn resolve_line(&self, wanted: Option<&str>, number: u32) -> Option<Line> {
        let kernels = self.module.kernels.iter().map(|kernel| self.module.functions[kernel.function].span);
        let main_files = Vec::from_iter(kernels.filter_map(|span| Some(self.line(span)?.file)));
        let is_wanted = |file: usize, name: &str| match wanted {
            Some(wanted) => is_same_file(name.as_ref(), wanted.as_ref()),
            None => main_files.contains(&file),
        };
        let first_from = |name_of: &dyn Fn(Line) -> (String, u32)| {
            let named = self.statements.iter().map(|&at| (name_of(at), at));
            let later = named.filter(|((name, own), at)| *own >= number && is_wanted(at.file, name));
            later.min_by_key(|&((_, own), at)| (own, at)).map(|(_, at)| at)
        };
        let owned = |(name, number): (&str, u32)| (name.to_owned(), number);

        // A kernel may be a string in a file whose other lines are the host's, and those lead to no statement.
        let has_line = self.listings.iter().enumerate().any(|(file, listing)| {
            let mut traced = listing.traced.iter().filter_map(|traced| traced.get());
            traced.any(|at| (at.line..=at.line + at.breaks.len() as u32).contains(&number) && is_wanted(file, &at.file))
        });
        match has_line {
            true => first_from(&|at| owned(self.name_of(at))),
            false => first_from(&|at| owned(self.presumed(at.file, at.row))),
        }
    }

    /// The first statement of each file.
    pub fn first_statements(&self) -> Vec<Line> {
        let mut firsts = self.statements.clone();
        firsts.dedup_by_key(|at| (at.file, self.name_of(*at).0));
        firsts
    }

    /// The number to show for a row that lies near a place. What a program adds to a file's text has none there.
    pub fn number_near(&self, at: Line, row: usize) -> Option<u32> {
        let (name, number) = self.name(at.file, row);
        (name != SOURCE_NAME || self.name_of(at).0 == SOURCE_NAME).then_some(number)
    }

    /// A file name for a listing as a whole.
    pub fn listing_name(&self, file: usize) -> &str {
        Some(self.presumed(file, 0).0).filter(|&name| name != SOURCE_NAME).unwrap_or("source.cl")
    }

    /// The names of the files that have statements.
    pub(crate) fn file_names(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.statements.iter().map(|&at| self.name_of(at).0));
        names.dedup();
        names
    }

    pub(crate) fn has_file(&self, wanted: &str) -> bool {
        let mut names = self.statements.iter().flat_map(|&at| [self.name_of(at).0, self.presumed(at.file, at.row).0]);
        names.any(|name| is_same_file(name.as_ref(), wanted.as_ref()))
    }
}
