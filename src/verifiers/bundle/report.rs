//! The bundle verifier's report, which is also the verification file.

use super::criterion::Scored;
use super::deliverables::{CheckedFile, Delivered};
use super::input::Loaded;
use super::rubric::{CodeMarks, TestMarks};
use super::{refactor, state_machine};
use crate::event::evidence::Edit;
use crate::event::{Finding, Judgment, Note, Outcome, Severity, Verifier};
use crate::verifiers::Case;
use schemars::JsonSchema;
use serde::Serialize;

/// Worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Score {
    /// The check was not made. The format has three words, so it is written as PARTIAL.
    #[serde(rename = "PARTIAL")]
    #[schemars(skip)]
    NotAssessed,
    Pass,
    Partial,
    Fail,
}

impl Score {
    pub fn of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Unsure => Self::Partial,
            Outcome::Fail | Outcome::Error => Self::Fail,
        }
    }
}

#[derive(Default)]
pub(super) struct Assessment {
    /// Besides those of the criteria.
    pub notes: Vec<Note>,
    pub delivered: Delivered,
    pub criteria: Vec<Scored>,
    pub rubric: (CodeMarks, TestMarks),
    pub refactor: Option<refactor::Section>,
    pub machine: Option<state_machine::Section>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BundleReport")]
pub struct Report<'a> {
    version: &'a str,
    task_id: &'a str,
    task_name: &'a str,
    verdict: &'a str,
    recommendation: &'a str,
    timestamp: String,
    deliverables: Deliverables,
    criteria: Vec<Criterion<'a>>,
    quality: CodeMarks,
    tests: TestMarks,
    files_checked: Vec<CheckedFile>,
    commands_run: Vec<CommandRun<'a>>,
    failure_details: Option<FailureDetails<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refactor: Option<refactor::Section>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fsm_adherence: Option<state_machine::Section>,
}

#[derive(Serialize, JsonSchema)]
struct Deliverables {
    spec_file: Score,
}

#[derive(Serialize, JsonSchema)]
struct Criterion<'a> {
    name: &'a str,
    score: Score,
    evidence: String,
    reasoning: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct CommandRun<'a> {
    command: &'a str,
    result: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct FailureDetails<'a> {
    failed_criteria: Vec<&'a str>,
    what_failed: &'a str,
    evidence: String,
    how_to_fix: String,
    retest_command: String,
}

pub(super) fn judgment(case: &Case, loaded: &Loaded, assessment: Assessment) -> Judgment {
    let notes = || assessment.criteria.iter().flat_map(|it| &it.notes).chain(&assessment.notes);
    let checks_nothing = assessment.criteria.iter().all(|it| it.command.is_none() && it.result == "not assessed");
    let outcome = case.outcome(notes()).max(if checks_nothing { Outcome::Unsure } else { Outcome::Pass });
    let findings = case.weigh_all(notes().cloned());
    let problems: Vec<&Finding> =
        findings.iter().filter(|finding| finding.severity > Severity::Info).take(10).collect();
    let criterion = |scored: &'_ Scored| {
        let evidence =
            scored.command.as_ref().map_or(scored.result.clone(), |command| format!("`{command}`: {}", scored.result));
        (Score::of(case.outcome(&scored.notes)), evidence)
    };
    let criteria: Vec<Criterion> = (assessment.criteria.iter())
        .map(|scored| {
            let (score, evidence) = criterion(scored);
            let problem = scored.notes.iter().find(|note| note.ceiling > Severity::Info);
            Criterion {
                name: &scored.name,
                score,
                evidence,
                reasoning: problem.map_or(&scored.reasoning, |note| &note.message),
            }
        })
        .collect();
    let failed: Vec<&Scored> = assessment
        .criteria
        .iter()
        .zip(&criteria)
        .filter(|(_, it)| it.score != Score::Pass)
        .map(|(scored, _)| scored)
        .collect();
    let mut fixes: Vec<&str> = problems.iter().map(|finding| &*finding.fix).collect();
    fixes.dedup();
    let failure_details = (outcome != Outcome::Pass).then(|| FailureDetails {
        failed_criteria: failed.iter().map(|scored| &*scored.name).collect(),
        what_failed: problems.first().map_or("Nothing could be checked.", |first| &first.message),
        evidence: problems
            .iter()
            .map(|finding| format!("{}: {}", finding.at, finding.message))
            .collect::<Vec<_>>()
            .join("\n"),
        how_to_fix: fixes.join(" "),
        retest_command: failed
            .iter()
            .find_map(|scored| scored.command.clone())
            .unwrap_or_else(|| format!("umpired verify {}", loaded.bundle_path)),
    });
    let report = Report {
        version: "1.0",
        task_id: &loaded.task_id,
        task_name: loaded.bundle.as_ref().ok().and_then(|bundle| bundle.name.as_deref()).unwrap_or_default(),
        verdict: Verifier::Bundle.word(outcome),
        recommendation: if outcome == Outcome::Pass { "PROCEED" } else { "BLOCK" },
        timestamp: case.time.format("%FT%TZ").to_string(),
        deliverables: Deliverables { spec_file: if assessment.delivered.has_spec { Score::Pass } else { Score::Fail } },
        criteria,
        quality: assessment.rubric.0,
        tests: assessment.rubric.1,
        files_checked: assessment.delivered.checked,
        commands_run: assessment
            .criteria
            .iter()
            .filter_map(|it| Some(CommandRun { command: it.command.as_deref()?, result: &it.result }))
            .collect(),
        failure_details,
        refactor: assessment.refactor,
        fsm_adherence: assessment.machine,
    };
    let text = serde_json::to_string_pretty(&report).unwrap_or_default() + "\n";
    let mut judgment = Judgment::new(outcome, findings.clone(), &report);
    judgment.outputs.files.insert(loaded.report_path.clone(), text.clone());
    judgment.edits.push(Edit::Report { path: loaded.report_path.clone(), text });
    judgment
}
