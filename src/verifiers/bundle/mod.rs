//! Verifies a coding task against its bundle: deliverables, criteria, constraints, refactors and state machines.

mod constraints;
mod criterion;
mod deliverables;
mod input;
mod refactor;
mod report;
mod rubric;
mod state_machine;

pub use input::from_message;
pub use report::Report;

use super::Case;
use super::code::examine::Trial;
use super::code::results::Results;
use super::code::rules::{files, hard_coded, quality, stub, weakened};
use super::code::suite;
use super::code::test_files::TestFiles;
use super::code::work::Work;
use crate::event::evidence::{Asked, Halt};
use crate::event::fault::Fault;
use crate::event::run::{End, Run, Step};
use crate::event::task::parse_field;
use crate::event::{Judgment, Rule, Severity};
use input::{Bundle, Input, Loaded};
use report::Assessment;
use serde_json::Value;

pub const RULES: &[&Rule] =
    &[&deliverables::RULE, &criterion::RULE, &constraints::RULE, &refactor::RULE, &state_machine::RULE];

const MAX_CRITERIA: usize = 200;

pub fn judge(case: &Case) -> Asked<Judgment> {
    let converted = case.data.as_str().map(from_message).transpose()?;
    let case = &Case { data: converted.as_ref().unwrap_or(case.data), ..*case };
    let input: Input = parse_field(case.data, "")?;
    if case.data["workspace"].is_null() {
        return Err(Fault::malformed("workspace", "missing: the task's files are needed to run its criteria").into());
    }
    let loaded = input.load(case.evidence)?;
    let assessment = match &loaded.bundle {
        Ok(bundle) => assess(case, &loaded, bundle)?,
        Err(why) => {
            Assessment { notes: vec![deliverables::no_bundle(&loaded.bundle_path, why)], ..Assessment::default() }
        }
    };
    Ok(report::judgment(case, &loaded, assessment))
}

fn assess(case: &Case, loaded: &Loaded, bundle: &Bundle) -> Asked<Assessment> {
    let evidence = case.evidence;
    let is_unfit = |command: &str| command.len() > 16 * 1024 || command.contains('\0');
    if bundle.acceptance_criteria.len() > MAX_CRITERIA
        || bundle.acceptance_criteria.iter().filter_map(|it| it.verification.as_deref()).any(is_unfit)
    {
        return Err(Fault::limit(
            "acceptance_criteria",
            format!("more than {MAX_CRITERIA} criteria, or a command over 16 KiB or with a NUL"),
        )
        .into());
    }
    let delivered =
        deliverables::check(case, &loaded.task_id, bundle, case.data.get("target").and_then(Value::as_str))?;
    let work = Work::find(case, &delivered.present, None, bundle.brief());
    let steps = criterion::steps(evidence, bundle, &delivered.target);
    let syntax = files::check_syntax(case, &delivered.present);
    let (work, steps, syntax) = (work?, steps?, syntax?);

    let commands: Vec<Step> = steps.iter().flatten().cloned().collect();
    let ran = if commands.is_empty() {
        &[]
    } else {
        evidence.run(Run { steps: commands.clone(), repeat_failures: true, ..Run::default() })?
    };
    let results: Vec<Results> = ran.iter().map(Results::read).collect();
    let near: Vec<&str> =
        work.sources.iter().map(|it| &*it.source.path).chain(delivered.present.iter().map(String::as_str)).collect();
    let usual = commands.iter().zip(&results).find(|(_, results)| !results.runners.is_empty()).map(|(step, _)| step);
    let suite =
        suite::find(evidence, &near, usual)?.filter(|_| ran.iter().all(|step| matches!(step.end, End::Exit(_))));
    let whole_suite = || match &suite {
        Some(suite) => Ok::<_, Halt>(
            evidence
                .run(Run { steps: vec![suite.clone()], repeat_failures: true, ..Run::default() })?
                .first()
                .map(Results::read),
        ),
        None => Ok(None),
    };
    let needs_suite = bundle.state_machine.is_some() || bundle.is_refactor() && work.changes.is_none();
    let suite_results = if needs_suite { whole_suite()? } else { None };
    let files = TestFiles::read(evidence, results.iter().chain(&suite_results).flat_map(|it| &it.tests), None)?;

    let mut outputs = commands.iter().zip(ran).zip(&results);
    let trial = |(index, step): (usize, &Option<Step>)| {
        let ((step, ran), results) = step.as_ref().and_then(|_| outputs.next())?;
        Some(Trial {
            case,
            work: &work,
            files: &files,
            step,
            ran,
            results,
            test_file: None,
            at: format!("acceptance_criteria[{index}]"),
        })
    };
    let trials: Vec<Option<Trial>> = steps.iter().enumerate().map(trial).collect();
    let old_tests = weakened::old_tests(case, &work).and_then(|patch| match &suite {
        Some(suite) if work.changes.is_some() => weakened::check(case, &work, suite, patch, bundle.is_refactor()),
        _ => Ok(None),
    });
    let criteria = criterion::check(case, bundle, &work, &trials);
    let constraints = constraints::check(case, bundle, &work);
    let (old_tests, criteria, constraints) = (old_tests?, criteria?, constraints?);

    let mut quality = quality::check(case, &work, &files);
    quality.long_functions.iter_mut().for_each(|note| note.ceiling = Severity::Info);
    let rubric = rubric::score(case, &work, &quality, &constraints, &criteria, &files);
    let refactor = bundle
        .is_refactor()
        .then(|| refactor::check(case, bundle, &work, &delivered, old_tests.as_deref(), suite_results.as_ref()))
        .transpose();
    let (rubric, refactor) = (rubric?, refactor?);
    let machine = bundle
        .state_machine
        .as_ref()
        .map(|machine| state_machine::check(case, bundle, machine, &work, &files, &criteria, suite_results.as_ref()));

    let mut notes = [delivered.notes.clone(), syntax, constraints.notes].concat();
    notes.extend(criterion::check_as_a_whole(bundle, &criteria));
    notes.extend(old_tests.into_iter().flatten().chain(stub::check(&work)).chain(hard_coded::check(&work, &files)));
    notes.extend(quality.into_notes());
    notes.extend(
        refactor.iter().flat_map(|(_, notes)| notes).chain(machine.iter().flat_map(|(_, notes)| notes)).cloned(),
    );
    Ok(Assessment {
        notes,
        delivered,
        criteria: criteria.into_iter().map(criterion::Checked::into_scored).collect(),
        rubric,
        refactor: refactor.map(|(section, _)| section),
        machine: machine.map(|(section, _)| section),
    })
}
