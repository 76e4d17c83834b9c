//! The lines that cost most.

use crate::report::{Kernel, Line, LineKey, Report};

/// How much of a profile to show.
pub struct View<'a> {
    /// How many lines to rank.
    pub top: usize,
    /// Whether to list every kernel's source, however long that is.
    pub is_whole: bool,
    pub wants_file: &'a dyn Fn(&str) -> bool,
}

pub struct Ranked<'a> {
    pub kernel: &'a Kernel,
    pub key: &'a LineKey,
    pub line: &'a Line,
    pub cycles: f64,
}

impl View<'_> {
    pub fn has_lines(&self, report: &Report) -> bool {
        !self.lines(report).is_empty()
    }

    /// All that cost anything, in the report's order.
    pub(crate) fn lines<'a>(&self, report: &'a Report) -> Vec<Ranked<'a>> {
        let all = report.kernels.iter().flat_map(|kernel| {
            kernel.lines.iter().map(move |(key, line)| Ranked {
                kernel,
                key,
                line,
                cycles: kernel.cycles_of(line).total(),
            })
        });
        all.filter(|ranked| ranked.cycles > 0.0 && (self.wants_file)(ranked.line.place(ranked.key).0)).collect()
    }

    pub(crate) fn costliest<'a>(&self, report: &'a Report) -> Vec<Ranked<'a>> {
        let mut lines = self.lines(report);
        lines.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        lines.truncate(self.top);
        lines
    }
}
