//! The output of `cargo test`.

use super::{Status, TestResult};
use crate::pattern::re;
use std::collections::HashMap;

pub fn read(text: &str) -> Vec<TestResult> {
    let mut tests: Vec<TestResult> = Vec::new();
    let mut failed: HashMap<&str, usize> = HashMap::new();
    let (mut file, mut explaining) = (None, None::<usize>);
    for line in text.lines() {
        if let Some(found) = re!(r"^\s+(?:Running (unittests )?(\S+) \(|Doc-tests )").captures(line) {
            // A unit test may be in any file of its crate.
            file = found.get(2).filter(|_| found.get(1).is_none()).map(|path| path.as_str().to_owned());
            explaining = None;
        } else if let Some(found) = re!(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, (.*))?$").captures(line) {
            let status = match &found[2] {
                "ok" => Status::Pass,
                "FAILED" => Status::Fail,
                _ => Status::Skip,
            };
            let id = found.get(1).map_or("", |id| id.as_str());
            failed.insert(id, tests.len());
            let name = if id.contains(" - ") { id } else { id.rsplit("::").next().unwrap_or(id) };
            tests.push(TestResult::new(file.clone(), id, name, status, found.get(3).map_or("", |reason| reason.as_str())));
        } else if let Some(id) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            explaining = failed.get(id).copied();
        } else if line.starts_with("failures:") || line.starts_with("note: run with") {
            explaining = None;
        } else if let Some(test) = explaining.map(|index| &mut tests[index]).filter(|test| test.message.len() < 2000 && !line.is_empty()) {
            test.message += &format!("{line}\n");
        } else if re!(r"^error: (could not compile|failed to|no matching|no test target)|^\s+process didn't exit successfully.*signal").is_match(line) && !tests.last().is_some_and(|last| last.status == Status::Error) {
            let first_error = text.find("error").map_or("", |at| &text[at..text.floor_char_boundary(at + 1000)]);
            tests.push(TestResult::new(None, "", "", Status::Error, first_error));
        }
    }
    tests
}
