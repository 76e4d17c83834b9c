//! Two profiles, from before a change and after it. Kernels are matched by name and lines by text, since those move.

use crate::numbers::brief;
use crate::report::{Kernel, Report};
use crate::{View, json};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use wavegrind_findings::text::{demangle, printable};

/// What all the kernels of one name come to.
#[derive(Clone, Copy, Default)]
struct Totals {
    launches: u64,
    cycles: f64,
    arithmetic: u64,
    transactions: u64,
    lds_cycles: u64,
}

impl Totals {
    fn add(&mut self, kernel: &Kernel) {
        self.launches += kernel.launches();
        self.cycles += kernel.cycles();
        self.arithmetic += kernel.arithmetic();
        self.transactions += kernel.transactions().actual;
        self.lds_cycles += kernel.lds_cycles().actual;
    }
}

struct ChangedLine<'a> {
    kernel: &'a str,
    text: &'a str,
    /// In the later run, if that has it.
    place: (&'a str, u32),
    cycles: [f64; 2],
}

/// Each pair has the earlier run first, and each list the largest change.
pub struct Comparison<'a> {
    reports: [&'a Report; 2],
    kernels: Vec<(&'a str, [Totals; 2])>,
    lines: Vec<ChangedLine<'a>>,
}

fn distance([before, after]: [f64; 2]) -> f64 {
    (after - before).abs()
}

fn change([before, after]: [f64; 2]) -> String {
    match (before, after) {
        _ if before == after => "same".into(),
        (0.0, _) => "new".into(),
        (_, 0.0) => "gone".into(),
        _ => format!("{:+.1}%", 100.0 * (after - before) / before),
    }
}

impl<'a> Comparison<'a> {
    pub fn new(reports: [&'a Report; 2], view: &View) -> Self {
        let mut kernels = BTreeMap::<&str, [Totals; 2]>::new();
        let mut lines = BTreeMap::new();
        for (side, report) in reports.into_iter().enumerate() {
            report.kernels.iter().for_each(|kernel| kernels.entry(&kernel.name).or_default()[side].add(kernel));
            for ranked in view.lines(report) {
                let kernel = ranked.kernel.name.as_str();
                let text = ranked.line.text.trim();
                let place = ranked.line.place(ranked.key);
                let line = lines.entry((kernel, text)).or_insert(ChangedLine { kernel, text, place, cycles: [0.0; 2] });
                line.place = place;
                line.cycles[side] += ranked.cycles;
            }
        }
        let mut kernels = Vec::from_iter(kernels);
        let moved = |(_, totals): &(&str, [Totals; 2])| distance(totals.map(|totals| totals.cycles));
        kernels.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        let mut lines = Vec::from_iter(lines.into_values().filter(|line| distance(line.cycles) > 0.0));
        lines.sort_by(|a, b| distance(b.cycles).total_cmp(&distance(a.cycles)));
        lines.truncate(view.top);
        Self { reports, kernels, lines }
    }

    pub fn text(&self) -> String {
        let pair = |values: [f64; 2]| format!("{} -> {}", brief(values[0]), brief(values[1]));
        let all = self.reports.map(Report::cycles);
        let mut out = vec![format!("cost: {} cycles, {}", pair(all), change(all)), String::new()];
        let row = |[change, cycles, arithmetic, memory, lds, launches, name]: [&str; 7]| {
            format!("{change:>8} {cycles:>16} {arithmetic:>16} {memory:>16} {lds:>16} {launches:>12}  {name}")
        };
        out.push(row(["change", "cycles", "arithmetic", "transactions", "LDS cycles", "launches", "kernel"]));
        for (name, totals) in &self.kernels {
            let counts = |count: fn(Totals) -> u64| pair(totals.map(|totals| count(totals) as f64));
            let cycles = totals.map(|totals| totals.cycles);
            out.push(row([
                &change(cycles),
                &pair(cycles),
                &counts(|totals| totals.arithmetic),
                &counts(|totals| totals.transactions),
                &counts(|totals| totals.lds_cycles),
                &counts(|totals| totals.launches),
                &demangle(name),
            ]));
        }
        out.push(
            if self.lines.is_empty() { "\nno line's cost has changed" } else { "\nthe lines that changed most" }.into(),
        );
        for ChangedLine { kernel, text, place: (file, number), cycles } in &self.lines {
            let kernel = demangle(kernel);
            out.push(format!("{:>8} {:>16}  {file}:{number} in `{kernel}`: {text}", change(*cycles), pair(*cycles)));
        }
        printable(&(out.join("\n") + "\n"))
    }

    pub fn json(&self) -> String {
        let totals = |Totals { launches, cycles, arithmetic, transactions, lds_cycles }| {
            json!({
                "launches": launches,
                "cycles": cycles,
                "arithmetic": arithmetic,
                "transactions": transactions,
                "lds_cycles": lds_cycles,
            })
        };
        let kernel = |&(name, [before, after]): &(&str, [Totals; 2])| json!({ "name": name, "before": totals(before), "after": totals(after) });
        let line = |ChangedLine { kernel, text, place: (file, line), cycles: [before, after] }: &ChangedLine| json!({ "kernel": kernel, "file": file, "line": line, "text": text, "before": before, "after": after });
        let all = json!({
            "version": json::VERSION,
            "before": self.reports[0].cycles(),
            "after": self.reports[1].cycles(),
            "kernels": Value::from_iter(self.kernels.iter().map(kernel)),
            "lines": Value::from_iter(self.lines.iter().map(line)),
        });
        format!("{all:#}\n")
    }
}
