use super::input::Claim;
use crate::event::{Note, Rule, Severity};
use crate::verifiers::code::results::{Results, Status};
use std::collections::HashMap;

pub static RULE: Rule = Rule {
    name: "false_claim",
    severity: Severity::Warning,
    doc: "The test results that the agent reports are no better than those of our own run.

Subtests and parameters each count, so an honest way of counting never comes out higher than ours.

- Bad: `\"passed\": 24`, and the project has 4 tests.
- Good: the numbers that the runner printed.",
};

pub fn check(claim: Option<Claim>, runs: &[Results]) -> Option<Note> {
    let claim = claim?;
    let claimed = claim.passed.or(claim.total.map(|total| total.saturating_sub(claim.failed.unwrap_or(0))))?;
    // A test that two runs share counts once; two tests of one name in one run count twice.
    let mut most: HashMap<&str, usize> = HashMap::new();
    for run in runs {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        run.with(Status::Pass).for_each(|test| *counts.entry(&test.name).or_default() += 1);
        counts.into_iter().for_each(|(name, count)| {
            _ = most.entry(name).and_modify(|most| *most = count.max(*most)).or_insert(count)
        });
    }
    let passed =
        most.values().sum::<usize>() + runs.iter().filter(|run| run.tests.is_empty() && run.runners.is_empty()).count();
    let message = format!(
        "{claimed} passing tests are claimed; in our run {passed} passed ({}).",
        runs.last().map(Results::summary).unwrap_or_default()
    );
    (claimed > passed).then(|| RULE.note("result.testResults", message, "Report what the test runner printed."))
}
