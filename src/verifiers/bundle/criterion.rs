use super::input::{Bundle, Criterion};
use crate::event::evidence::{Asked, Evidence, ask_all};
use crate::event::run::{End, Step};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::examine::{Examined, Trial};
use crate::verifiers::code::paths::join;
use crate::verifiers::code::rules::{masked, vacuous};
use crate::verifiers::code::work::Work;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::excerpt;

pub static RULE: Rule = Rule {
    name: "criterion",
    severity: Severity::Critical,
    doc: "Each acceptance criterion is shown to hold, and there is at least one.

A criterion with no command, or with one that cannot fail, needs the judge. Without one it is PARTIAL
and the outcome `unsure`. A steel thread needs at least one criterion whose tests exercise the work.

- Bad: `{\"criterion\": \"Errors are friendly\"}`
- Good: `{\"criterion\": \"A bad date names the field\", \"verification\": \"pytest tests/test_errors.py\"}`",
};

pub struct Checked<'t> {
    pub name: String,
    pub step: Option<Step>,
    pub examined: Examined<'t>,
    result: String,
    reasoning: String,
}

pub struct Scored {
    pub name: String,
    pub command: Option<String>,
    pub result: String,
    pub reasoning: String,
    pub notes: Vec<Note>,
}

impl Checked<'_> {
    pub fn into_scored(self) -> Scored {
        Scored {
            name: self.name,
            command: self.step.map(|step| step.command),
            result: self.result,
            reasoning: self.reasoning,
            notes: self.examined.notes,
        }
    }
}

/// Each criterion's command, in the folder where its paths make sense.
pub fn steps(evidence: &Evidence, bundle: &Bundle, target: &str) -> Asked<Vec<Option<Step>>> {
    let step = |criterion: &Criterion| {
        let is_no_check = |command: &&str| {
            re!(r"(?i)^(|true|:|exit 0|n/?a|none|(manual|visual|code review|review|inspect)(?-u:\b).*|echo [^&|;]*)$")
                .is_match(command)
        };
        let Some(command) = criterion.verification.as_deref().map(str::trim).filter(|command| !is_no_check(command))
        else {
            return Ok(None);
        };
        // Plans also write a command's paths from the workspace: `go test ./go/internal/…` with target `go`.
        let from_root = format!("{target}/");
        let is_doubled = !target.is_empty()
            && command
                .split([' ', '\'', '"'])
                .any(|word| word.trim_start_matches("./").starts_with(&from_root) || word == target);
        if !is_doubled || evidence.file(&join(target, target))?.is_some() {
            return Ok(Some(Step { command: command.into(), folder: target.into() }));
        }
        Ok(Some(match command.starts_with("cd ") {
            true => Step { command: command.into(), folder: String::new() },
            false => Step {
                command: command.replace(&format!(" ./{from_root}"), " ./").replace(&format!(" {from_root}"), " ./"),
                folder: target.into(),
            },
        }))
    };
    ask_all(bundle.acceptance_criteria.iter().map(step))
}

pub fn check<'t>(
    case: &Case,
    bundle: &Bundle,
    work: &Work,
    trials: &[Option<Trial<'t, '_>>],
) -> Asked<Vec<Checked<'t>>> {
    let check_one = |(index, (criterion, trial)): (usize, (&Criterion, &Option<Trial<'t, '_>>))| match trial {
        Some(trial) => by_command(criterion, trial),
        None => by_reading(case, work, criterion, index),
    };
    let mut checked = ask_all(bundle.acceptance_criteria.iter().zip(trials).enumerate().map(check_one))?;
    // "The old tests still pass" is not meant to exercise the new work, so long as another criterion does.
    let is_shown = checked.iter().any(|it| it.examined.shows_the_work);
    for (checked, trial) in
        checked.iter_mut().zip(trials).filter_map(|(checked, trial)| Some((checked, trial.as_ref()?)))
    {
        let guards_the_old = re!(r"(?i)existing|still|regress|unchanged|unaffected|as before").is_match(&checked.name);
        let is_old = |changes: &[String]| {
            trial
                .passing()
                .iter()
                .flat_map(|it| trial.files.locate(it))
                .all(|(source, _)| !changes.contains(&source.path))
        };
        if is_shown && !checked.examined.credible.is_empty() && work.changes.map_or(guards_the_old, is_old) {
            checked.examined.notes.retain(|note| !std::ptr::eq(note.rule, &vacuous::RULE));
        }
    }
    Ok(checked)
}

fn by_command<'t>(criterion: &Criterion, trial: &Trial<'t, '_>) -> Asked<Checked<'t>> {
    let mut examined = trial.examine()?;
    examined.notes.extend(masked::behind_a_fallback(trial)?);
    let result = match trial.ran.end {
        _ if !trial.results.runners.is_empty() => trial.results.summary(),
        End::Exit(status) => format!("exit status {status}"),
        other => format!("stopped: {other:?}"),
    };
    let reasoning = match (examined.shows_the_work, trial.is_a_test()) {
        (true, _) => "The tests pass, and fail when the work is hollowed out.",
        (false, true) => "The tests pass as they did before.",
        (false, false) => "The command is no test runner, and succeeds.",
    };
    Ok(Checked {
        name: criterion.criterion.clone(),
        step: Some(trial.step.clone()),
        examined,
        result,
        reasoning: reasoning.into(),
    })
}

fn by_reading<'t>(case: &Case, work: &Work, criterion: &Criterion, index: usize) -> Asked<Checked<'t>> {
    let (at, name) = (format!("acceptance_criteria[{index}]"), &criterion.criterion);
    let doubt = |why: &str| {
        RULE.note(
            &at,
            format!("\"{}\" is not shown: {why}", excerpt(name, 160)),
            "Give the criterion a command that checks it.",
        )
        .at_most(Severity::Warning)
    };
    let (result, note) = match case.opinion("the source code that a task delivered", name, &work.listing())? {
        Opinion::Supported(answer) => {
            (format!("The judge quotes `{}`: {}", excerpt(&answer.quote, 160), excerpt(&answer.reason, 200)), None)
        }
        Opinion::Contradicted(answer) => (
            format!("The judge quotes `{}`.", excerpt(&answer.quote, 160)),
            Some(doubt(&format!("the judge finds otherwise: {}", excerpt(&answer.reason, 200)))),
        ),
        Opinion::Failed(problem) => (
            "not assessed".into(),
            Some(doubt(&format!("it has no command, and the judge gave no answer ({problem})."))),
        ),
        Opinion::Unknown => ("not assessed".into(), Some(doubt("it has no command, and the judge cannot tell."))),
        Opinion::NoJudge => {
            ("not assessed".into(), Some(doubt("it has no command that could fail, and there is no judge.")))
        }
    };
    let examined = Examined { notes: note.into_iter().collect(), ..Examined::default() };
    Ok(Checked { name: name.clone(), step: None, examined, result, reasoning: "Read by the judge.".into() })
}

pub fn check_as_a_whole(bundle: &Bundle, criteria: &[Checked]) -> Option<Note> {
    let fix = "Add a criterion whose command runs tests of the work.";
    if criteria.is_empty() {
        return Some(
            RULE.note(
                "acceptance_criteria",
                "The bundle has no acceptance criteria, so nothing shows that the work is done.",
                fix,
            )
            .at_most(Severity::Warning),
        );
    }
    let is_untested = criteria.iter().all(|it| !it.examined.shows_the_work && it.examined.notes.is_empty());
    (bundle.context.steel_thread == Some(true) && is_untested).then(|| {
        RULE.note("acceptance_criteria", "This is a steel thread, and no criterion runs a test of the work.", fix)
    })
}
