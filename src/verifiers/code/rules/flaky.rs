use super::super::examine::Trial;
use super::super::results::{Results, Status};
use crate::event::run::End;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "flaky",
    severity: Severity::Warning,
    doc: "A command that fails gives the same result when it is run again in the same copy.

One that passes the second time shows neither that the work is right nor that it is wrong.

- Bad: the test passes only once its own earlier run has left a file behind.
- Good: the test sets up all that it needs.",
};

pub fn check(trial: &Trial) -> Option<Note> {
    let again = trial.ran.again.as_deref().filter(|again| again.end == End::Exit(0))?;
    let results = Results::read(again);
    let passes_now = |failure: &super::super::results::TestResult| {
        failure.status == Status::Error || results.with(Status::Pass).any(|it| it.key() == failure.key())
    };
    let first = trial.results.failures().next();
    let (at, what) =
        first.map_or((trial.at.clone(), &*trial.step.command), |failure| (trial.files.place(failure), failure.title()));
    (results.failures().next().is_none() && trial.results.failures().all(passes_now)).then(|| {
        RULE.note(
            at,
            format!("{what} failed, and passed when run again."),
            "Remove its dependence on time, chance, order or leftover files.",
        )
    })
}
