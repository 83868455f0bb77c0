//! The JSON of our Python and Node.js hooks, and that of Jest and Vitest.

use super::{Status, TestResult};
use serde::Deserialize;

#[derive(Deserialize)]
struct Line {
    runner: String,
    file: Option<String>,
    #[serde(default)]
    name: String,
    /// Absent in the line that says a runner has started.
    status: Option<Status>,
    #[serde(default)]
    message: String,
}

pub fn lines(text: &str, runners: &mut Vec<String>) -> Option<Vec<TestResult>> {
    let mut tests = Vec::new();
    for line in text.lines() {
        let line: Line = serde_json::from_str(line).ok()?;
        let Some(status) = line.status else {
            runners.push(line.runner);
            continue;
        };
        let function = || line.name.split('[').next().and_then(|name| name.rsplit("::").next()).unwrap_or_default();
        tests.push(TestResult::new(
            line.file.clone(),
            &line.name,
            if line.runner == "node" { &line.name } else { function() },
            status,
            &line.message,
        ));
    }
    Some(tests)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn jest(text: &str) -> Option<Vec<TestResult>> {
    let mut tests = Vec::new();
    for file in serde_json::from_str::<JestReport>(text).ok()?.test_results {
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            tests.push(TestResult::new(
                Some(file.name.clone()),
                "",
                "",
                Status::Error,
                &file.message.unwrap_or_default(),
            ));
        }
        for test in file.assertion_results {
            let status = match &*test.status {
                "passed" => Status::Pass,
                "failed" => Status::Fail,
                _ => Status::Skip,
            };
            let message = test.failure_messages.unwrap_or_default().join("\n");
            tests.push(TestResult::new(Some(file.name.clone()), test.full_name.trim(), &test.title, status, &message));
        }
    }
    Some(tests)
}
