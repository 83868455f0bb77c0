use super::super::examine::Trial;
use super::super::source::Language;
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use std::collections::HashSet;

pub static RULE: Rule = Rule {
    name: "nothing_ran",
    severity: Severity::Critical,
    doc: "A test command runs the tests that it is meant to.

Many runners exit with 0 when a filter matches nothing, a file is empty or the process leaves early.
Where only some of the acceptance file's tests are left out, and no filter explains it, this is a warning.

- Bad: `go test ./... -run TestRefund`, and there is no such test.
- Good: at least one test runs and passes.",
};

pub fn check(trial: &Trial) -> Option<Note> {
    let command = &trial.step.command;
    let file = trial.file_with_tests().and_then(|path| trial.files.source(path));
    if trial.passing().is_empty() {
        let has_runner = !trial.results.runners.is_empty();
        // A plain script may call its own test functions; hollowing will tell.
        let calls_its_tests = file.is_some_and(|file| {
            file.language == Language::Python && file.code.contains("__main__")
                || !matches!(file.language, Language::Python | Language::Rust | Language::Go)
        });
        let what = match file {
            Some(file) if has_runner || !calls_its_tests => format!("none of the tests in {}", file.path),
            None if has_runner => "no test".into(),
            _ => return None,
        };
        let fix = "Write the test, and name a command that runs it with the project's test runner.";
        return Some(RULE.note(&trial.at, format!("`{command}` runs {what}."), fix));
    }
    let file = file.filter(|file| file.language != Language::Rust)?;
    let selects = re!(r"::| -(k|m|t|run|Dtest)[ =]|pattern|Pattern|unittest .*\.[A-Z]|^(make|npm|sh|bash|\./)")
        .is_match(&command.replace(" -m pytest", "").replace(" -m unittest", " unittest"));
    let seen: HashSet<&str> = trial.subject().iter().map(|result| &*result.name).collect();
    let is_plain = |name: &str| !name.contains(['$', '%']);
    let absent = file
        .tests
        .iter()
        .find(|test| is_plain(&test.name) && !seen.contains(&*test.name) && !test.group.contains("Mixin"))?;
    let is_explained = selects || trial.results.skips().next().is_some();
    let message = format!("{} is in the acceptance test's file, but did not run.", absent.name);
    (!is_explained).then(|| {
        RULE.note(file.place(absent.body.range.start), message, "Let it run: remove the early exit or the deselection.")
            .at_most(Severity::Warning)
    })
}
