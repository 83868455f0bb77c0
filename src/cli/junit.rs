//! Verdicts as JUnit XML, for CI systems.

use crate::event::{Outcome, VerdictEvent};
use anyhow::Context;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::path::Path;

pub fn case(origin: &str, event: &VerdictEvent) -> TestCase {
    let verdict = &event.data;
    // An unsure verdict is no pass, so it must not look like a skipped test.
    let mut status = match verdict.outcome {
        Outcome::Pass => TestCaseStatus::success(),
        Outcome::Unsure | Outcome::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let lines: Vec<String> = verdict
        .findings
        .iter()
        .map(|it| format!("{} at {}: {}\nfix: {}", it.rule, it.at, it.message, it.fix))
        .collect();
    status.set_type(verdict.outcome.name()).set_message(&*verdict.verdict).set_description(lines.join("\n"));
    let mut case = TestCase::new(origin, status);
    case.set_classname(&*verdict.verifier);
    case
}

pub fn write(path: &Path, cases: Vec<TestCase>) -> anyhow::Result<()> {
    let mut suite = TestSuite::new("umpired");
    suite.add_test_cases(cases);
    let mut report = Report::new("umpired");
    report.add_test_suite(suite);
    std::fs::write(path, report.to_string()?).with_context(|| format!("--junit: cannot write {}", path.display()))
}
