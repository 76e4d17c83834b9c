//! Tries smaller cases, for as long as any still goes wrong.

use crate::cut::Cut;
use crate::reach::reaches;
use crate::{Case, Trial};
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_findings::{Identity, Kind};
use wavegrind_replay::{Error, Result};

/// How many times a memory is halved in the search for bytes that can be zeros.
const ZEROING_DEPTH: u32 = 6;

pub trait Judge {
    type Error: From<Error>;

    /// Whether a trial still shows what is looked for.
    fn is_wrong(&mut self, trial: &Trial) -> Result<bool, Self::Error>;

    /// It is asked before each trial, and may end the search.
    fn goes_on(&mut self) -> bool;
}

/// `first` must be wrong.
pub fn shrink<J: Judge>(first: Trial, judge: &mut J) -> Result<Trial, J::Error> {
    let mut search = Search { best: first, judge };
    while search.cut_groups()? {}
    search.cut_bytes()?;
    Ok(search.best)
}

struct Search<'a, J> {
    best: Trial,
    judge: &'a mut J,
}

impl<J: Judge> Search<'_, J> {
    /// Keeps a case if it is wrong as the best is, and returns whether it has.
    fn attempt(&mut self, case: Case) -> Result<bool, J::Error> {
        if !self.judge.goes_on() {
            return Ok(false);
        }
        let trial = Trial::run(case)?;
        let is_kept = !has_new_fault(&trial, &self.best) && self.judge.is_wrong(&trial)?;
        if is_kept {
            self.best = trial;
        }
        Ok(is_kept)
    }

    /// Returns whether some way of cutting has got anywhere. The others may then be worth another try.
    fn cut_groups(&mut self) -> Result<bool, J::Error> {
        for cut in Cut::all(&self.best.case) {
            if self.cut_as_far_as_possible(&cut)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn cut_as_far_as_possible(&mut self, cut: &Cut) -> Result<bool, J::Error> {
        let original = self.best.case.clone();
        let most = cut.most_steps(&original);
        let mut attempt = |steps| cut.apply(&original, steps).map_or(Ok(false), |case| self.attempt(case));
        if most == 0 || attempt(most)? {
            return Ok(most > 0);
        }
        // Some kernels need a power of two. Otherwise, where one step fails all do.
        let mut done = 0;
        for steps in [most.div_ceil(2), 1] {
            if done == 0 && steps < most && attempt(steps)? {
                done = steps;
            }
        }
        let mut too_many = most;
        while done > 0 && too_many - done > 1 {
            let middle = done.midpoint(too_many);
            *if attempt(middle)? { &mut done } else { &mut too_many } = middle;
        }
        Ok(done > 0)
    }

    /// Drops the ends of buffers that nothing touches, and then turns as many bytes as it can into zeros.
    fn cut_bytes(&mut self) -> Result<(), J::Error> {
        if !self.judge.goes_on() {
            return Ok(());
        }
        let reaches = reaches(&self.best.case)?;
        for (number, reach) in reaches.iter().enumerate() {
            let memory = &self.best.case.memories[number];
            let end = memory.element_bytes.map(|element| reach.end.max(1).next_multiple_of(element));
            if let Some(end) = end.filter(|&end| end < memory.bytes.len()) {
                self.attempt(self.best.case.with_memory(number, memory.select(|bytes| bytes[..end].into())))?;
            }
            self.zero(number, 0..reach.start, 0)?;
        }
        reaches.into_iter().enumerate().try_for_each(|(number, reach)| self.zero(number, reach, ZEROING_DEPTH))
    }

    fn zero(&mut self, number: usize, range: Range<usize>, depth: u32) -> Result<(), J::Error> {
        let mut memory = self.best.case.memories[number].clone();
        if memory.bytes[range.clone()].iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        let element =
            memory.element_bytes.or(memory.image.map(|layout| layout.format.bytes())).unwrap_or(size_of::<u64>());
        let middle = range.start.midpoint(range.end) / element * element;
        std::sync::Arc::make_mut(&mut memory.bytes)[range.clone()].fill(0);
        if self.attempt(self.best.case.with_memory(number, memory))? || depth == 0 || middle <= range.start {
            return Ok(());
        }
        self.zero(number, range.start..middle, depth - 1)?;
        self.zero(number, middle..range.end, depth - 1)
    }
}

/// Any kernel overruns a buffer that is cut too far, so more overruns than before count as new too.
fn has_new_fault(trial: &Trial, before: &Trial) -> bool {
    let counts = |trial: &Trial| {
        let mut counts = FxHashMap::<Identity, u64>::default();
        for finding in &trial.findings {
            let overruns = if finding.kind == Kind::OutOfBounds { finding.count } else { 0 };
            *counts.entry(finding.identity()).or_default() += overruns;
        }
        counts
    };
    let known = counts(before);
    counts(trial).iter().any(|(identity, count)| known.get(identity).is_none_or(|before| count > before))
}
