//! Answers a [test runner](crate::test_runner): which findings fail this test?

use super::Collector;
use crate::conclude::Reporter;
use crate::test_runner::{Answer, Question};
use anyhow::{Error, Result};
use std::collections::{HashMap, HashSet};
use wavegrind_findings::Kind;
use wavegrind_report::Entry;

/// By name.
#[derive(Default)]
pub struct Tests(HashMap<String, Test>);

#[derive(Default)]
struct Test {
    allowed: Vec<Kind>,
    /// Each one's place among the run's findings, and its count at the last answer. A test may be run again.
    findings: Vec<(usize, u64)>,
}

impl Tests {
    /// Some findings, such as leaks, come long after their tests have ended.
    pub fn add(&mut self, place: usize, entry: &mut Entry) {
        let Some(name) = entry.tests.first() else { return };
        let test = self.0.entry(name.clone()).or_default();
        test.findings.push((place, 0));
        entry.is_allowed_by_test = test.allowed.contains(&entry.finding.kind);
    }
}

impl Collector {
    pub fn answer(&mut self, question: Question, reporter: &Reporter) -> Answer {
        let failed = |error: Error| Answer { error: Some(format!("{error:#}")), ..Answer::default() };
        self.try_to_answer(question, reporter).unwrap_or_else(failed)
    }

    fn try_to_answer(&mut self, Question { test, allow }: Question, reporter: &Reporter) -> Result<Answer> {
        self.tests.get_or_insert_default();
        self.poll(reporter)?;
        let Some(name) = test else {
            return Ok(Answer { driver: Some(std::env::current_exe()?), ..Answer::default() });
        };
        let allowed = allow.iter().map(|name| name.parse()).collect::<Result<_, String>>().map_err(Error::msg)?;
        let test = self.tests.get_or_insert_default().0.entry(name).or_default();
        test.allowed = allowed;

        let mut answer = Answer::default();
        let mut told = HashSet::new();
        for (place, known) in &mut test.findings {
            let gathered = &mut self.gathered[*place];
            let count = gathered.recorded.as_ref().map_or(0, |recorded| self.folder.occurrences(recorded));
            let entry = &mut gathered.entry;
            entry.is_allowed_by_test = test.allowed.contains(&entry.finding.kind);
            answer.kinds.push(entry.finding.kind);
            // A baseline needs a whole run, so meanwhile no finding fails a test.
            let is_failing =
                std::mem::replace(known, count) < count && reporter.fails(entry) && !reporter.writes_baseline();
            if is_failing && told.insert(entry.identity()) {
                entry.finding.count = count;
                answer.failing.push(entry.render(false));
            }
        }
        self.shown.extend(told);
        Ok(answer)
    }
}
