//! The output of `go test -v`, plain or as JSON.

use super::{Status, TestResult};
use crate::pattern::re;
use std::collections::HashMap;

pub fn read(text: &str) -> Vec<TestResult> {
    let printed = |line: &str| match serde_json::from_str::<serde_json::Value>(line) {
        Ok(event) if event["Action"].is_string() => event["Output"].as_str().unwrap_or_default().to_owned(),
        _ => format!("{line}\n"),
    };
    let text: String = text.lines().map(printed).collect();
    let mut tests: Vec<TestResult> = Vec::new();
    let mut logs: HashMap<&str, String> = HashMap::new();
    let (mut running, mut package_start) = ("", 0);
    for line in text.lines() {
        if let Some(name) = re!(r"^=== (?:RUN|CONT|NAME)\s+(\S+)").captures(line).and_then(|found| found.get(1)) {
            running = name.as_str();
        } else if let Some(found) = re!(r"--- (PASS|FAIL|SKIP): (\S+) \(").captures(line) {
            let (id, log) = (&found[2], logs.remove(&found[2]).unwrap_or_default());
            let (status, message) = match &found[1] {
                "PASS" => (Status::Pass, log),
                "FAIL" => (Status::Fail, format!("check: {log}")),
                _ => (Status::Skip, log),
            };
            tests.push(TestResult::new(None, id, id.split('/').next().unwrap_or(id), status, &message));
        } else if line.starts_with("panic: ") {
            // The failures just reported were this crash, not a check.
            let crashed = tests[package_start..].iter_mut().rev().take_while(|test| {
                test.status == Status::Fail && test.name == running.split('/').next().unwrap_or_default()
            });
            crashed.for_each(|test| test.message = line.into());
        } else if let Some(found) = re!(r"^(ok|FAIL)\s+(\S+)\s").captures(line) {
            if &found[1] == "FAIL" && tests[package_start..].iter().all(|test| test.status != Status::Fail) {
                tests.push(TestResult::new(
                    None,
                    &found[2],
                    "",
                    Status::Error,
                    &text[..text.floor_char_boundary(1000)],
                ));
            }
            package_start = tests.len();
        } else if line.starts_with("    ") {
            *logs.entry(running).or_default() += &format!("{}\n", line.trim());
        }
    }
    tests
}
