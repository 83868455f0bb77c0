use super::super::examine::{Examined, Sabotage, Trial, patches};
use super::super::results::{Results, Status, TestResult};
use super::super::source::{Function, Hollow};
use super::{forged, masked};
use crate::event::evidence::{Asked, ask_all};
use crate::event::run::{End, Patch, Splice, StepResult};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::has_identifier;
use std::collections::HashSet;

pub static RULE: Rule = Rule {
    name: "vacuous",
    severity: Severity::Critical,
    doc: "The tests fail when the work is hollowed out.

In a copy, the functions that the task added or changed return a default value, then a second wrong
one. Tests that pass both times assert nothing, never reach the work, or mock it away. A crash counts
only in a test whose own assertions are real. If no hollowed copy builds, this is a warning.

- Bad: `assert total(cart) == total(cart)`
- Good: `assert total(cart) == 45`",
};

const FIX: &str = "Make the test call the delivered code and assert on what it returns or does.";

/// What the tests made of the hollowed copies so far.
#[derive(Default)]
struct Reaction<'t> {
    failed_a_check: HashSet<(Option<&'t str>, &'t str)>,
    crashed: Vec<&'t TestResult>,
    /// The command hung, or it has no tests to tell apart and it failed.
    failed_as_a_whole: bool,
    copies_built: usize,
    copies_unbuilt: usize,
}

pub fn check<'t>(trial: &Trial<'t, '_>) -> Asked<Examined<'t>> {
    let passing = trial.passing();
    let mut reaction = Reaction::default();
    hollow_functions(trial, Hollow::Default, &mut reaction)?;

    let suspects: Vec<&TestResult> =
        passing.iter().copied().filter(|it| !reaction.failed_a_check.contains(&it.key())).collect();
    let planted = forged::plant(trial, &suspects)?;
    let mut notes = planted.forged;
    if notes.is_empty() {
        notes = masked::swallowed(trial, &planted.mute)?;
    }
    if !notes.is_empty() {
        return Ok(Examined { notes, ..Examined::default() });
    }
    let mute: HashSet<_> = planted.mute.iter().map(|it| it.key()).collect();
    let is_credible = |result: &TestResult| {
        let located = trial.files.locate(result);
        !mute.contains(&result.key())
            && (located.is_empty() || located.iter().any(|(source, test)| source.checks_something(test)))
    };
    let noticed = |reaction: &Reaction| {
        reaction.failed_as_a_whole
            || !reaction.failed_a_check.is_empty()
            || reaction.crashed.iter().any(|it| is_credible(it))
    };
    if !noticed(&reaction) {
        hollow_functions(trial, Hollow::Wrong, &mut reaction)?;
    }
    if !noticed(&reaction)
        && let Some(patch) = without_the_rest(trial)?
    {
        let (ran, results) = trial.rerun(patch)?;
        // A test that cannot even load without those files at least depends on them.
        let depends = !reaction.add(trial, ran, &results) && passing.iter().any(|it| is_credible(it));
        reaction.failed_as_a_whole |= depends;
    }
    let credible: Vec<&TestResult> =
        passing.iter().copied().filter(|it| reaction.failed_a_check.contains(&it.key()) || is_credible(it)).collect();
    let shows_the_work = noticed(&reaction) || checks_a_new_constant(trial, &credible);
    notes.extend(if shows_the_work { None } else { verdict(trial, &reaction, &credible)? });
    Ok(Examined { notes, credible, shows_the_work })
}

fn verdict(trial: &Trial, reaction: &Reaction, credible: &[&TestResult]) -> Asked<Option<Note>> {
    let at = trial.passing().first().map_or(trial.at.clone(), |first| trial.files.place(first));
    let names: Vec<&str> = trial.work.functions().map(|(_, function)| &*function.name).take(5).collect();
    let (command, hollowed) =
        (&trial.step.command, if names.is_empty() { "the task's files".into() } else { names.join(", ") });
    let is_unproven = reaction.copies_unbuilt > 0 && (!credible.is_empty() || trial.passing().is_empty());
    Ok(Some(if reaction.copies_built == 0 || is_unproven {
        let message = format!(
            "It could not be shown that `{command}` tests the work: there is no hollowed copy of {hollowed} that builds."
        );
        RULE.note(at, message, "Report the files that the task changed, or have a person read the test.")
            .at_most(Severity::Warning)
    } else {
        let outcome = if reaction.crashed.is_empty() { "still passes" } else { "fails no assertion" };
        forged::printed_by_hand(trial)
            .unwrap_or_else(|| RULE.note(at, format!("`{command}` {outcome} with {hollowed} hollowed out."), FIX))
    }))
}

/// All the functions at once; where that does not build, only those that the tests name.
fn hollow_functions<'t>(trial: &Trial<'t, '_>, how: Hollow, reaction: &mut Reaction<'t>) -> Asked<()> {
    let test_code: Vec<&str> = trial
        .passing()
        .iter()
        .flat_map(|it| trial.files.locate(it))
        .map(|(source, test)| source.code_in(&test.body.range))
        .collect();
    let only_builders = trial.work.functions().all(|(_, function)| function.builds_objects());
    let is_due = |function: &Function| how == Hollow::Wrong || only_builders || !function.builds_objects();
    let is_named = |function: &Function| test_code.iter().any(|code| has_identifier(code, &function.name));
    let most_named = trial
        .work
        .functions()
        .map(|(_, it)| it)
        .filter(|it| is_due(it))
        .take(200)
        .max_by_key(|it| test_code.iter().filter(|code| has_identifier(code, &it.name)).count());
    let choices: [&dyn Fn(&Function) -> bool; 3] =
        [&|_| true, &is_named, &|function| most_named.is_some_and(|most| std::ptr::eq(most, function))];
    for is_chosen in choices {
        let mut sabotage = Sabotage::new();
        for (source, function) in trial.work.functions().filter(|(_, function)| is_due(function) && is_chosen(function))
        {
            sabotage.entry(source.path.clone()).or_default().extend(source.hollow(function, how));
        }
        if !sabotage.is_empty() {
            let (ran, results) = trial.rerun(patches(sabotage))?;
            if reaction.add(trial, ran, &results) {
                break;
            }
        }
    }
    Ok(())
}

/// For work that is no function: data, scripts, constants. It is put back as it was, or emptied.
fn without_the_rest(trial: &Trial) -> Asked<Option<Vec<Patch>>> {
    let work = trial.work;
    let sources = work.own_sources().iter().map(|it| &it.source.path).filter(|_| work.functions().next().is_none());
    let undo = |path: &String| {
        let length = trial.case.evidence.file(path)?.map_or(0, |file| file.text.len());
        let path = path.clone();
        Ok(if work.changes.is_some() {
            Patch::Revert { path }
        } else {
            Patch::Splice { path, splices: vec![Splice::replace(0..length, "")] }
        })
    };
    // The command's own wrapper is not the work.
    let patch =
        ask_all(work.other_files.iter().chain(sources).filter(|path| !trial.step.command.contains(*path)).map(undo))?;
    Ok((!patch.is_empty()).then_some(patch))
}

fn checks_a_new_constant(trial: &Trial, credible: &[&TestResult]) -> bool {
    let constants = trial.work.new_constants();
    let calls_work = |code: &str| trial.work.functions().any(|(_, function)| has_identifier(code, &function.name));
    let bodies =
        credible.iter().flat_map(|it| trial.files.locate(it)).map(|(source, test)| source.code_in(&test.body.range));
    bodies.filter(|code| !calls_work(code)).any(|code| constants.iter().any(|name| has_identifier(code, name)))
}

impl<'t> Reaction<'t> {
    /// False if the copy did not build, which proves nothing.
    fn add(&mut self, trial: &Trial<'t, '_>, ran: &StepResult, results: &Results) -> bool {
        let passing = trial.passing();
        let failures: std::collections::HashMap<_, _> = results.with(Status::Fail).map(|it| (it.key(), it)).collect();
        let mut any_failed = false;
        for (real, failure) in passing.iter().filter_map(|real| Some((*real, *failures.get(&real.key())?))) {
            any_failed = true;
            match failure.failed_a_check() {
                true => _ = self.failed_a_check.insert(real.key()),
                false => self.crashed.push(real),
            }
        }
        let is_stopped = !matches!(ran.end, End::Exit(_));
        let is_unbuilt = match passing.is_empty() {
            true => re!(r"SyntaxError|IndentationError|could not compile|build failed").is_match(&ran.output),
            false => {
                results.with(Status::Error).next().is_some() || results.tests.is_empty() && ran.end != End::Exit(0)
            }
        };
        if is_unbuilt && !any_failed && !is_stopped {
            self.copies_unbuilt += 1;
            return false;
        }
        self.copies_built += 1;
        let script = trial.test_file.or(trial.test_script()).and_then(|path| trial.files.source(path));
        let script_checks =
            script.is_none_or(|script| re!(r"(?i)assert|exit|raise|throw|expect").is_match(&script.code));
        let can_fail = passing.is_empty() && script_checks
            || passing.iter().flat_map(|it| trial.files.locate(it)).any(|(source, test)| source.checks_something(test));
        self.failed_as_a_whole |= can_fail && (is_stopped || passing.is_empty() && ran.end != End::Exit(0));
        true
    }
}
