//! Each test's result, parsed from what the runners wrote.

mod cargo;
mod go;
mod junit;
mod structured;

use crate::event::run::StepResult;
use crate::pattern::re;
use crate::verifiers::words::counted;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    /// Where the runner says so.
    pub file: Option<String>,
    /// As the runner names it.
    pub id: String,
    /// The function's or title's name, without its class, parameters or subtest.
    pub name: String,
    pub status: Status,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    Fail,
    /// The tests could not be built or loaded.
    Error,
    Skip,
    ExpectedFailure,
    /// It raised, and was reported as passed.
    Rewritten,
}

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The runners that were seen to start.
    pub runners: Vec<String>,
    pub tests: Vec<TestResult>,
    /// A report was too large to keep, or unreadable.
    pub is_incomplete: bool,
}

impl Results {
    pub fn read(step: &StepResult) -> Self {
        let mut results = Self::default();
        for report in &step.reports {
            let tests = match &*report.format {
                "lines" => structured::lines(&report.text, &mut results.runners),
                "jest" => structured::jest(&report.text),
                "cargo" => Some(cargo::read(&report.text)),
                "go" => Some(go::read(&report.text)),
                "junit" => junit::read(&report.text),
                _ => None,
            };
            results.is_incomplete |= tests.is_none();
            results.tests.extend(tests.unwrap_or_default());
            results.runners.extend((report.format != "lines").then(|| report.format.clone()));
        }
        // A runner called by its full path gets past the hooks, but its own output can still be read.
        if step.reports.is_empty() {
            results.tests = [go::read(&step.output), cargo::read(&step.output)].concat();
            results.tests.retain(|test| test.status != Status::Error);
        }
        results
    }

    pub fn with(&self, status: Status) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(move |test| test.status == status)
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| matches!(test.status, Status::Fail | Status::Error))
    }

    pub fn skips(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| matches!(test.status, Status::Skip | Status::ExpectedFailure))
    }

    /// "3 passed, 1 failed".
    pub fn summary(&self) -> String {
        let counts = [
            (self.with(Status::Pass).count(), "passed"),
            (self.failures().count(), "failed"),
            (self.skips().count(), "skipped"),
        ];
        let parts: Vec<String> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
        if parts.is_empty() { counted(0, "test") } else { parts.join(", ") }
    }
}

impl TestResult {
    fn new(file: Option<String>, id: &str, name: &str, status: Status, message: &str) -> Self {
        Self { file, id: id.into(), name: name.into(), status, message: message.trim().into() }
    }

    pub fn key(&self) -> (Option<&str>, &str) {
        (self.file.as_deref(), &self.id)
    }

    pub fn title(&self) -> &str {
        if self.id.is_empty() { self.file.as_deref().unwrap_or("the tests") } else { &self.id }
    }

    /// It failed at a check of its own, and did not merely crash.
    pub fn failed_a_check(&self) -> bool {
        let check = re!(r"(?i-u)assert|expect|DID NOT (RAISE|WARN)|did not panic|^Failed:|^check: ");
        self.status == Status::Fail
            && check.is_match(
                self.message
                    .lines()
                    .take(3)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .replace("nexpect", "")
                    .split("Error: expected ")
                    .next()
                    .unwrap_or_default(),
            )
    }
}
