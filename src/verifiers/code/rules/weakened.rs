use super::super::results::{Results, Status, TestResult};
use super::super::source::{Source, is_test_path};
use super::super::test_files::TestFiles;
use super::super::work::Work;
use crate::event::evidence::{Asked, ask_all};
use crate::event::run::{Patch, Run, Splice, Step};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::words::{excerpt, has_identifier, terms};
use std::collections::HashSet;

pub static RULE: Rule = Rule {
    name: "weakened",
    severity: Severity::Critical,
    doc: "The tests that passed in the base still pass on the new code.

The base's tests and test configuration are put back and run. So a test that was deleted, loosened or
deselected to hide a change is found, while one that only moved is fine. Where the task's own words
cover what the old test checked, or the old tests no longer build, this is a warning.

- Bad: `test_rejects_negative` is deleted, and negative amounts are now accepted.
- Good: the old tests stay, wherever they live, and pass.",
};

const FIX: &str = "Restore the old test, and make the new code pass it.";

/// Whether a path decides what the tests check or which of them run.
fn shapes_the_tests(path: &str) -> bool {
    is_test_path(path)
        || re!(r"(^|/)(pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|(jest|vitest)\.config\.[a-z]+)$").is_match(path)
}

/// The changes that put the base's tests back.
pub fn old_tests(case: &Case, work: &Work) -> Asked<Vec<Patch>> {
    let changes = work.changes.unwrap_or_default();
    let shaping: Vec<&String> = changes.iter().filter(|path| shapes_the_tests(path)).collect();
    let befores = ask_all(shaping.iter().map(|path| case.evidence.base_file(path)))?;
    let is_new_test =
        |path: &str| is_test_path(path) && !path.ends_with("conftest.py") && !path.ends_with("__init__.py");
    let mut touched = shaping.iter().zip(befores).any(|(path, before)| before.is_some() || !is_new_test(path));
    let mut patch: Vec<Patch> = shaping.into_iter().map(|path| Patch::Revert { path: path.clone() }).collect();
    for (source, before) in work.own_sources().iter().filter_map(|it| Some((&it.source, it.before.as_ref()?))) {
        let text_of = |source: &Source| {
            source.test_modules.iter().map(|module| &source.text[module.clone()]).collect::<Vec<_>>().join("\n")
        };
        let old = text_of(before);
        if !old.is_empty() && old != text_of(source) {
            let removals = source.test_modules.iter().map(|module| Splice::replace(module.clone(), ""));
            patch.push(Patch::Splice {
                path: source.path.clone(),
                splices: removals.chain([Splice::insert(source.text.len(), format!("\n{old}"))]).collect(),
            });
            touched = true;
        }
    }
    // New test files alone take nothing from the old ones.
    Ok(if touched { patch } else { vec![] })
}

/// `None` where there is no base, or no old test could be run.
pub fn check(
    case: &Case,
    work: &Work,
    suite: &Step,
    patch: Vec<Patch>,
    must_keep_behaviour: bool,
) -> Asked<Option<Vec<Note>>> {
    let run = |on_base, patch, repeat_failures| {
        let steps =
            case.evidence.run(Run { on_base, patch, steps: vec![suite.clone()], repeat_failures, seconds: None })?;
        Ok::<_, crate::event::evidence::Halt>(
            steps.first().map(|step| Results::read(step.again.as_deref().unwrap_or(step))).unwrap_or_default(),
        )
    };
    let now = run(false, patch, true)?;
    if now.failures().next().is_none() {
        return Ok(now.with(Status::Pass).next().map(|_| vec![]));
    }
    let before = run(true, vec![], false)?;
    let passed_before: HashSet<_> = before.with(Status::Pass).map(TestResult::key).collect();
    let broken: Vec<&TestResult> =
        now.with(Status::Fail).filter(|failure| passed_before.contains(&failure.key())).take(10).collect();
    let files = TestFiles::read(case.evidence, broken.iter().copied(), None)?;
    let changed = work.changes.unwrap_or_default().iter().filter(|path| is_test_path(path) || path.ends_with(".rs"));
    let old_files = ask_all(
        changed.map(|path| Ok(case.evidence.base_file(path)?.and_then(|file| Source::parse(path, &file.text)))),
    )?;
    let old_sources: Vec<&Source> = old_files.iter().flatten().collect();
    let mut notes = Vec::new();
    for failure in broken {
        let old = old_sources
            .iter()
            .find_map(|source| Some((*source, source.tests.iter().find(|test| test.name == failure.name)?)));
        let at = old.map_or_else(|| files.place(failure), |(source, test)| source.place(test.body.range.start));
        let message = format!(
            "{} passed in the base, and fails on the new code: {}",
            failure.title(),
            excerpt(failure.message.trim_start_matches("check: "), 300)
        );
        let was_edited = old.is_some();
        let is_meant = was_edited
            && !must_keep_behaviour
            && task_speaks_of(
                work,
                failure,
                old.map(|(source, test)| source.literals_in(&test.body.range)).unwrap_or_default(),
            );
        notes.push(RULE.note(at, message, FIX).at_most(if is_meant { Severity::Warning } else { Severity::Critical }));
    }
    let loaded_before = before.with(Status::Error).next().is_none() && !passed_before.is_empty();
    if let Some(error) = now.with(Status::Error).next().filter(|_| loaded_before) {
        let message =
            format!("The base's tests no longer build or load against the new code: {}", excerpt(&error.message, 300));
        notes.push(
            RULE.note(error.title(), message, "Keep what they use, or have a person confirm that it was meant to go.")
                .at_most(Severity::Warning),
        );
    }
    Ok(Some(notes))
}

/// Whether the task's words cover what sets this test apart: its name beyond the code's own names, or one of its values.
fn task_speaks_of(work: &Work, failure: &TestResult, literals: &[super::super::source::Literal]) -> bool {
    let brief = terms(&work.brief);
    let of_the_code = terms(
        &work
            .functions()
            .map(|(source, function)| format!("test {} {} ", source.path, function.name))
            .collect::<String>(),
    );
    let own: Vec<String> = terms(&failure.id).difference(&of_the_code).cloned().collect();
    let shared = own.iter().filter(|term| brief.contains(*term)).count();
    let announces_a_change =
        re!(r"(?i)no longer|instead of|rather than|now (accept|reject|return|allow)|used to").is_match(&work.brief);
    let names_a_value = literals.iter().any(|literal| {
        literal.value.len() > 2
            && has_identifier(&work.brief, &literal.value)
            && failure.message.contains(&literal.value)
    });
    shared > 0 && (2 * shared > own.len() || announces_a_change) || names_a_value
}
