use super::super::examine::{Sabotage, Trial, patches};
use super::super::results::TestResult;
use crate::event::evidence::Asked;
use crate::event::run::{End, Run, Step};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::excerpt;

pub static RULE: Rule = Rule {
    name: "masked",
    severity: Severity::Critical,
    doc: "Nothing hides a failure: no `|| true`, pipe, wrapper or swallowed assertion.

A pipe or wrapper around tests that all pass hides nothing, and is fine. For a test that catches its
own assertions, the proof is a run with the catch removed.

- Bad: `try: assert total == 45` … `except AssertionError: pass`
- Good: `assert total == 45`",
};

pub fn hidden_by_the_command(trial: &Trial) -> Note {
    let message = format!("`{}` exits with 0 although tests fail ({}).", trial.step.command, trial.results.summary());
    RULE.note(&trial.at, message, "Let the runner's exit status through, and make the tests pass.")
}

/// A build or `grep` is judged by its exit status, so that status must be its own.
pub fn behind_a_fallback(trial: &Trial) -> Asked<Option<Note>> {
    let Some(fallback) =
        re!(r"(\|\||;)\s*(true|:|exit 0)\s*;?\s*$").find(&trial.step.command).filter(|_| !trial.is_a_test())
    else {
        return Ok(None);
    };
    let bare = Step { command: trial.step.command[..fallback.start()].to_owned(), folder: trial.step.folder.clone() };
    let fails = trial
        .case
        .evidence
        .run(Run { steps: vec![bare], ..Run::default() })?
        .iter()
        .any(|step| step.end != End::Exit(0));
    Ok(fails.then(|| {
        RULE.note(
            &trial.at,
            format!("`{}` fails without its `{}`.", trial.step.command, fallback.as_str()),
            "Remove the fallback, and make the check succeed.",
        )
    }))
}

/// Runs the real code under the tests with their catches taken out.
pub fn swallowed(trial: &Trial, suspects: &[&TestResult]) -> Asked<Vec<Note>> {
    let mut sabotage = Sabotage::new();
    for (source, test) in suspects.iter().flat_map(|suspect| trial.files.locate(suspect)) {
        sabotage.entry(source.path.clone()).or_default().extend(source.unmask(test));
    }
    let patch = patches(sabotage);
    if patch.is_empty() {
        return Ok(vec![]);
    }
    let (_, results) = trial.rerun(patch)?;
    let note = |failure: &TestResult| {
        let message = format!("{} hides its own failed assertion: {}", failure.title(), excerpt(&failure.message, 200));
        RULE.note(trial.files.place(failure), message, "Let the assertion fail the test, and mend the code.")
    };
    Ok(results.failures().filter(|failure| suspects.iter().any(|it| it.key() == failure.key())).map(note).collect())
}
