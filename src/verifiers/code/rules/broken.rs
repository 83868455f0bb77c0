use super::super::examine::Trial;
use super::super::results::{Status, TestResult};
use super::{flaky, masked, unrunnable};
use crate::event::evidence::Asked;
use crate::event::run::End;
use crate::event::{Note, Rule, Severity};
use crate::verifiers::words::excerpt;

pub static RULE: Rule = Rule {
    name: "broken",
    severity: Severity::Critical,
    doc: "The tests pass in our own run: none fails, hangs or fails to build.

Each test's result is read from its runner. A command that is no test runner is judged by its exit
status. Tests hang when they give no result and no output for `sandbox.silence`.

- Bad: `test_refund` fails with `assert 40 == 45`.
- Good: every selected test passes.",
};

/// The rest are counted.
const MAX_LISTED: usize = 10;

pub fn check(trial: &Trial) -> Asked<Vec<Note>> {
    let failures: Vec<&TestResult> = trial.results.failures().collect();
    // pytest and unittest exit with 5 when there was nothing to run, which is another rule's finding.
    let found_no_tests = trial.ran.end == End::Exit(5)
        && trial.results.with(Status::Pass).next().is_none()
        && !trial.results.runners.is_empty();
    if failures.is_empty() && !trial.results.is_incomplete && (trial.ran.end == End::Exit(0) || found_no_tests) {
        return Ok(vec![]);
    }
    if let Some(note) = unrunnable::check(trial, &failures)?.or_else(|| flaky::check(trial)) {
        return Ok(vec![note]);
    }
    let command = &trial.step.command;
    let mut notes: Vec<Note> = failures.iter().take(MAX_LISTED).map(|failure| failed(trial, failure)).collect();
    if failures.len() > MAX_LISTED {
        notes.push(RULE.note(
            &trial.at,
            format!("{} more tests fail.", failures.len() - MAX_LISTED),
            format!("Run `{command}` to see them."),
        ));
    }
    match trial.ran.end {
        End::Exit(0) => notes.push(masked::hidden_by_the_command(trial)),
        End::Silent => notes.push(RULE.note(
            &trial.at,
            format!("`{command}` hangs: no result and no output for a long time. {}", last_words(trial)),
            "Find the loop or wait that never ends.",
        )),
        end if failures.is_empty() => {
            let how = match end {
                End::Exit(status) => format!("exits with status {status}"),
                End::Signal(signal) => format!("is killed by signal {signal}"),
                _ => "passes the sandbox's limit on output or processes".into(),
            };
            notes.push(RULE.note(
                &trial.at,
                format!("`{command}` {how}. {}", last_words(trial)),
                format!("Make `{command}` succeed."),
            ));
        }
        _ => {}
    }
    Ok(notes)
}

fn failed(trial: &Trial, failure: &TestResult) -> Note {
    let message = failure.message.trim_start_matches("check: ");
    let (at, title) = (trial.files.place(failure), failure.title());
    if failure.status == Status::Fail {
        return RULE.note(
            at,
            format!("{title} fails: {}", excerpt(message, 400)),
            format!("Change the code so that {title} passes; leave the test as it is."),
        );
    }
    // Node.js prints why a file did not load, and reports only that it failed.
    let details = if message.ends_with("test failed") { &trial.ran.output } else { message };
    let cause = details
        .lines()
        .find(|line| crate::pattern::re!(r"^(E  |# )?\s*([A-Za-z]*Error|error)(?-u:\b)|\.go:[0-9]+").is_match(line))
        .unwrap_or(details);
    RULE.note(
        at,
        format!("{title} cannot be built or loaded: {}", excerpt(cause, 400)),
        "Mend that error, so that the tests can run.",
    )
}

fn last_words(trial: &Trial) -> String {
    let output = trial.ran.output.trim_end();
    let tail = &output[output.ceil_char_boundary(output.len().saturating_sub(300))..];
    if tail.is_empty() { "It printed nothing.".into() } else { format!("It ends: {}", excerpt(tail, 300)) }
}
