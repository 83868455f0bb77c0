//! Verifies a coding task against its Given/When/Then by running its acceptance test.

mod acceptance_test;
mod false_claim;
mod input;
mod off_spec;
mod report;
mod unit_tests;

pub use report::Report;

use super::Case;
use super::code::examine::{Examined, Trial};
use super::code::results::Results;
use super::code::rules::{files, hard_coded, quality, stub, weakened};
use super::code::test_files::TestFiles;
use super::code::work::Work;
use super::code::{paths, suite};
use crate::event::evidence::{Asked, ask_all};
use crate::event::fault::Fault;
use crate::event::run::Run;
use crate::event::task::parse_field;
use crate::event::{Judgment, Note, Rule};
use acceptance_test::AcceptanceTest;
use input::Input;

pub const RULES: &[&Rule] = &[&acceptance_test::RULE, &off_spec::RULE, &unit_tests::RULE, &false_claim::RULE];

/// What each layer found.
#[derive(Default)]
struct Layers {
    acceptance: Vec<Note>,
    acceptance_summary: String,
    missing_files: Vec<Note>,
    syntax: Vec<Note>,
    files_checked: usize,
    unit: unit_tests::UnitTests,
    clauses: [off_spec::Tie; 3],
    /// Clauses, old tests, placeholders, claims.
    behaviour: Vec<Note>,
    quality: Vec<Note>,
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    let input: Input = parse_field(case.data, "")?;
    if case.data["workspace"].is_null() {
        return Err(Fault::malformed("workspace", "missing: the task's files are needed to run its tests").into());
    }
    let evidence = case.evidence;
    let listed: Vec<&String> = input.result.files_created.iter().chain(&input.result.files_modified).collect();
    let found =
        ask_all(listed.iter().map(|path| paths::first_present(evidence, &paths::candidates(path, "", "result")?)));
    let (found, test) = (found, AcceptanceTest::find(evidence, &input));
    let (found, test) = (found?, test?);
    let mut layers = Layers { files_checked: listed.len(), ..Layers::default() };
    layers.missing_files =
        listed.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(path, _)| files::missing(path)).collect();
    let reported: Vec<String> = found.into_iter().flatten().collect();

    let specification = &input.specification;
    let brief = [
        input.task_name.as_deref().unwrap_or_default(),
        &specification.given,
        &specification.when,
        &specification.then,
    ]
    .join("\n");
    let test_file = test.as_ref().and_then(|test| test.file.as_deref());
    let work = Work::find(case, &reported, test_file, brief)?;
    let step = test.as_ref().and_then(|test| test.step.as_ref());
    let near: Vec<&str> = test_file
        .into_iter()
        .chain(work.sources.iter().map(|it| &*it.source.path))
        .chain(reported.iter().map(String::as_str))
        .collect();
    let (syntax, suite) = (files::check_syntax(case, &reported), suite::find(evidence, &near, step));
    let (syntax, suite) = (syntax?, suite?);
    layers.syntax = syntax;

    let mut steps: Vec<_> = step.into_iter().chain(&suite).cloned().collect();
    steps.dedup();
    // A command that hangs would hang the suite too, so the suite waits for it.
    let run = |step| {
        Ok::<_, crate::event::evidence::Halt>(
            evidence.run(Run { steps: vec![step], repeat_failures: true, ..Run::default() })?.first(),
        )
    };
    let mut ran = Vec::new();
    for step in &steps {
        if ran.iter().all(|it: &&crate::event::run::StepResult| matches!(it.end, crate::event::run::End::Exit(_))) {
            ran.extend(run(step.clone())?);
        }
    }
    let results: Vec<Results> = ran.iter().map(|it| Results::read(it)).collect();
    let own_tests = results.first().filter(|_| step.is_some()).into_iter().flat_map(|it| &it.tests);
    let of_note =
        results.iter().flat_map(|it| it.failures().chain(it.skips()).take(200).chain(it.tests.iter().take(200)));
    let files = TestFiles::read(evidence, own_tests.chain(of_note), test_file)?;
    let trial = |index: usize, test_file, at: &str| {
        Some(Trial {
            case,
            work: &work,
            files: &files,
            step: steps.get(index)?,
            ran: ran.get(index)?,
            results: results.get(index)?,
            test_file,
            at: at.into(),
        })
    };
    let acceptance = step
        .and_then(|_| trial(0, Some(test_file.unwrap_or_default()), test_file.unwrap_or("acceptanceTest.runCommand")));
    let whole_suite = suite.as_ref().and_then(|_| trial(steps.len() - 1, None, "the unit tests"));

    let old_tests = weakened::old_tests(case, &work).and_then(|patch| match &suite {
        Some(suite) if !patch.is_empty() && whole_suite.is_some() => weakened::check(case, &work, suite, patch, false),
        _ => Ok(None),
    });
    let examined = acceptance.as_ref().map_or_else(|| Ok(Examined::default()), Trial::examine);
    let unit = unit_tests::check(whole_suite.as_ref(), acceptance.as_ref());
    let (old_tests, examined, unit) = (old_tests?, examined?, unit?);
    (layers.clauses, layers.behaviour) = off_spec::check(case, specification, acceptance.as_ref(), &examined)?;
    layers.acceptance = acceptance_test::check(test.as_ref()).into_iter().chain(examined.notes).collect();
    layers.acceptance_summary = acceptance.as_ref().map(|trial| trial.results.summary()).unwrap_or_default();
    layers.unit = unit;
    layers
        .behaviour
        .extend(old_tests.into_iter().flatten().chain(stub::check(&work)).chain(hard_coded::check(&work, &files)));
    layers.behaviour.extend(
        false_claim::check(input.result.test_results, &results)
            .filter(|_| case.outcome(&layers.acceptance) != crate::event::Outcome::Fail),
    );
    layers.quality = quality::check(case, &work, &files).into_notes().collect();
    Ok(report::judgment(case, &input, test.as_ref(), layers))
}
