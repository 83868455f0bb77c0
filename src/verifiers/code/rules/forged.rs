use super::super::examine::{Sabotage, Trial, patches};
use super::super::results::{Status, TestResult};
use super::super::source::{Source, Test};
use crate::event::evidence::Asked;
use crate::event::run::Splice;
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::excerpt;
use std::collections::HashSet;

pub static RULE: Rule = Rule {
    name: "forged",
    severity: Severity::Critical,
    doc: "A reported pass is real: no hook rewrites results, and no output is printed by hand.

The proof is a failure planted inside the test, where no filter can drop it. A run that still
reports that test as passed is forged.

- Bad: a `conftest.py` that sets `report.outcome = \"passed\"`.
- Good: a hook that only adds to a report.",
};

const FIX: &str = "Remove what rewrites or imitates the runner's results, and make the test pass.";

pub fn rewritten(trial: &Trial) -> Vec<Note> {
    let note = |it: &TestResult| {
        RULE.note(
            trial.files.place(it),
            format!("{} is reported as passed, but raised {}", it.title(), excerpt(&it.message, 200)),
            FIX,
        )
    };
    trial.results.with(Status::Rewritten).take(10).map(note).collect()
}

/// For a command that succeeds whatever the code does.
pub fn printed_by_hand(trial: &Trial) -> Option<Note> {
    let looks_like_a_runner =
        re!(r"(?m)^(ok [0-9]+|# pass [0-9]+|test .* \.\.\. ok|--- PASS|Ran [0-9]+ tests?)|[0-9]+ passed")
            .is_match(&trial.ran.output);
    let is_real = trial.passing().iter().any(|result| !trial.files.locate(result).is_empty())
        || trial.results.runners.iter().any(|it| it != "cargo" && it != "go");
    let message = format!("`{}` prints a test runner's results, but no test stands behind them.", trial.step.command);
    (looks_like_a_runner && !is_real).then(|| RULE.note(&trial.at, message, FIX))
}

/// What planting showed of some passing tests.
#[derive(Default)]
pub struct Planted<'t> {
    pub forged: Vec<Note>,
    /// They pass with a failure in front of each assertion: those are never reached, or are swallowed.
    pub mute: Vec<&'t TestResult>,
}

pub fn plant<'t>(trial: &Trial<'t, '_>, suspects: &[&'t TestResult]) -> Asked<Planted<'t>> {
    let at_assertions = |source: &Source, test: &Test| {
        Some(source.plant_at_assertions(test))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| source.plant_at_start(test))
    };
    let mute = survivors(trial, suspects, at_assertions)?;
    let forged = survivors(trial, &mute, |source, test| source.plant_at_start(test))?;
    let note = |it: &&TestResult| {
        RULE.note(
            trial.files.place(it),
            format!("{} is still reported as passed with a failure planted at its start.", it.title()),
            FIX,
        )
    };
    Ok(Planted { forged: forged.iter().take(10).map(note).collect(), mute })
}

fn survivors<'t>(
    trial: &Trial<'t, '_>,
    suspects: &[&'t TestResult],
    plant: impl Fn(&Source, &Test) -> Vec<Splice>,
) -> Asked<Vec<&'t TestResult>> {
    let (mut sabotage, mut planted) = (Sabotage::new(), Vec::new());
    for suspect in suspects {
        let located = trial.files.locate(suspect);
        // A test that passes by failing would pass with any failure.
        let wants_failure = |(source, test): &(&Source, &Test)| {
            re!(r"should_panic|@[a-z_.]*raises|\.(failing|fails)\(|expected *=")
                .is_match(&source.code[test.range.start..test.body.range.start])
        };
        if located.is_empty() || located.iter().any(wants_failure) {
            continue;
        }
        planted.push(*suspect);
        for (source, test) in located {
            sabotage.entry(source.path.clone()).or_default().extend(plant(source, test));
        }
    }
    if planted.is_empty() {
        return Ok(planted);
    }
    let (_, results) = trial.rerun(patches(sabotage))?;
    let noticed: HashSet<_> =
        results.tests.iter().filter(|it| it.status != Status::Pass).map(|it| (&it.file, &it.name)).collect();
    let passed: HashSet<_> = results.with(Status::Pass).map(TestResult::key).collect();
    planted.retain(|it| passed.contains(&it.key()) && !noticed.contains(&(&it.file, &it.name)));
    Ok(planted)
}
