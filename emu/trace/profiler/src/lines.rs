//! Gathers the counts of a kernel's sites by source line.

use crate::count::Counts;
use crate::report::{Line, LineKey};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use wavegrind_engine::Arithmetic;
use wavegrind_findings::Location;
use wavegrind_findings::layout::LaidOutLine;

#[derive(Default)]
struct Lines<'a> {
    found: BTreeMap<LineKey, Line>,
    laid_out: FxHashMap<(u32, &'a str), LaidOutLine>,
}

impl<'a> Lines<'a> {
    fn at(&mut self, at: &'a Location) -> &mut Line {
        let laid_out = self.laid_out.entry((at.line, &at.text)).or_insert_with(|| LaidOutLine::new(&at.text));
        let (row, _) = laid_out.place(at.column);
        let key = LineKey { file: at.file.clone(), number: at.line, row };
        self.found.entry(key).or_insert_with(|| Line { text: laid_out.row(&at.text, row), ..Line::default() })
    }
}

pub fn gather(Counts { sites, statements, accesses }: &Counts, arithmetic: &[Arithmetic]) -> BTreeMap<LineKey, Line> {
    let mut lines = Lines::default();
    for (at, &activity) in sites.iter().zip(statements).filter_map(|(at, found)| Some((at.as_ref()?, found))) {
        lines.at(at).activity += activity;
    }
    for ((site, key), &found) in accesses {
        let Some(at) = &sites[*site as usize] else { continue };
        lines.at(at).accesses.entry(key.clone()).and_modify(|known| *known += found).or_insert(found);
    }
    for &Arithmetic { runs_with, written_in, operations } in arithmetic {
        let (Some(Some(at)), Some(activity)) = (sites.get(written_in), statements.get(runs_with)) else { continue };
        lines.at(at).arithmetic += operations * activity.executions;
    }
    lines.found
}
