//! JUnit XML, for CI systems' test tabs: a test case for the run, one for each finding, and one for each test that
//! has a finding.

use crate::{Entry, Report};
use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use wavegrind_findings::text::printable;

/// Whether a file that begins so is one of these reports.
pub fn is_report(head: &str) -> bool {
    head.contains("<testsuites name=\"wavegrind\"")
}

pub fn write(report: &Report) -> Result<String, SerializeError> {
    let mut suite = TestSuite::new("wavegrind");
    suite.add_test_case(run_case(report));
    for entry in &report.entries {
        let status = if entry.fails_run {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::success()
        };
        suite.add_test_case(finding_case(entry, status));
    }
    suite.add_test_cases(report.suppressed.iter().map(|entry| finding_case(entry, TestCaseStatus::skipped())));
    let mut by_test = BTreeMap::<_, Vec<_>>::new();
    for entry in &report.entries {
        entry.tests.iter().for_each(|test| by_test.entry(test).or_default().push(entry));
    }
    suite.add_test_cases(by_test.into_iter().map(|(test, entries)| test_case(test, &entries)));
    let mut junit = quick_junit::Report::new("wavegrind");
    junit.add_test_suite(suite).to_string()
}

fn run_case(report: &Report) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !report.failures.is_empty() {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(printable(&report.failures.join("\n")));
    }
    let mut case = TestCase::new("run", status);
    case.set_classname("wavegrind");
    case
}

/// The findings' own cases have their whole texts.
fn test_case(test: &str, entries: &[&Entry]) -> TestCase {
    let describe = |entry: &&Entry| format!("{}: {}", entry.title(), entry.finding.message);
    let text = printable(&Vec::from_iter(entries.iter().map(describe)).join("\n"));
    let mut case = TestCase::new(printable(test), TestCaseStatus::success());
    case.set_classname("wavegrind.tests");
    match entries.iter().find(|entry| entry.fails_run) {
        Some(first) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status
                .set_type(first.finding.kind.name())
                .set_message(printable(&first.title()))
                .set_description(text);
        }
        None => _ = case.set_system_err(text),
    }
    case
}

fn finding_case(entry: &Entry, mut status: TestCaseStatus) -> TestCase {
    let finding = &entry.finding;
    let text = entry.render(false);
    let passed = matches!(status, TestCaseStatus::Success { .. });
    status.set_type(finding.kind.name()).set_message(printable(&finding.message)).set_description(text.as_str());
    let mut case = TestCase::new(printable(&entry.title()), status);
    case.set_classname(format!("wavegrind.{}", finding.kind));
    if passed {
        case.set_system_err(text);
    }
    case
}
