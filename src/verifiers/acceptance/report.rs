//! The acceptance verifier's status, confidence and report.

use super::Layers;
use super::acceptance_test::AcceptanceTest;
use super::input::Input;
use super::off_spec::Tie;
use crate::event::{Judgment, Note, Outcome, Severity, Verifier};
use crate::verifiers::Case;
use crate::verifiers::words::{counted, excerpt};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AcceptanceReport")]
pub struct Report<'a> {
    task_id: &'a str,
    status: &'a str,
    confidence: f64,
    acceptance_test: TestRun<'a>,
    specification_satisfied: Clauses,
    file_verification: Files,
    unit_test_verification: UnitTests,
    code_quality: CodeQuality,
    summary: String,
    recommendations: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TestRun<'a> {
    exists: bool,
    file_path: Option<&'a str>,
    run_command: Option<&'a str>,
    passed: bool,
    details: String,
}

#[derive(Serialize, JsonSchema)]
struct Clauses {
    given: Tie,
    when: Tie,
    then: Tie,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Files {
    files_exist: bool,
    syntax_valid: bool,
    evidence: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UnitTests {
    tests_present: bool,
    tests_passed: bool,
    test_count: usize,
    evidence: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CodeQuality {
    follows_standards: bool,
    clean_code: bool,
    concerns: Vec<String>,
}

pub(super) fn judgment(case: &Case, input: &Input, test: Option<&AcceptanceTest>, layers: Layers) -> Judgment {
    let groups = [
        &layers.acceptance,
        &layers.missing_files,
        &layers.syntax,
        &layers.unit.notes,
        &layers.behaviour,
        &layers.quality,
    ];
    let notes = || groups.into_iter().flatten();
    let step = test.and_then(|test| test.step.as_ref());
    // With the rule off, a missing test still shows nothing.
    let outcome = case.outcome(notes()).max(if step.is_some() { Outcome::Pass } else { Outcome::Unsure });
    let findings = case.weigh_all(notes().cloned());
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let test_outcome = case.outcome(&layers.acceptance);
    let (top, step_down, floor, found) = match (outcome, step, test_outcome) {
        (Outcome::Pass, ..) => (98, 1, 90, count(Severity::Info)),
        (Outcome::Unsure, Some(_), Outcome::Pass) => (89, 4, 75, count(Severity::Warning)),
        (Outcome::Unsure, ..) => (70, 5, 50, count(Severity::Warning)),
        _ => (30, 5, 10, count(Severity::Critical)),
    };
    let said = |notes: &[Note]| {
        notes
            .iter()
            .filter(|note| note.ceiling > Severity::Info)
            .map(|note| &*note.message)
            .take(3)
            .collect::<Vec<_>>()
            .join(" ")
    };
    let or = |text: String, otherwise: String| if text.is_empty() { otherwise } else { text };
    let problems = || findings.iter().filter(|finding| finding.severity > Severity::Info);
    let mut recommendations: Vec<&str> = problems().map(|finding| &*finding.fix).collect();
    recommendations.dedup();
    let [given, when, then] = layers.clauses.clone();
    let report = Report {
        task_id: &input.task_id,
        status: Verifier::Acceptance.word(outcome),
        confidence: usize::saturating_sub(top, step_down * found).max(floor) as f64 / 100.0,
        acceptance_test: TestRun {
            exists: step.is_some(),
            file_path: test.and_then(|test| test.file.as_deref().or(test.named_file.as_deref())),
            run_command: step.map(|step| &*step.command),
            passed: step.is_some() && test_outcome == Outcome::Pass,
            details: or(
                said(&layers.acceptance),
                format!("It passes ({}), and fails when the work is hollowed out.", layers.acceptance_summary),
            ),
        },
        specification_satisfied: Clauses { given, when, then },
        file_verification: Files {
            files_exist: layers.missing_files.is_empty(),
            syntax_valid: layers.syntax.is_empty(),
            evidence: or(
                said(&[&layers.missing_files[..], &layers.syntax].concat()),
                format!(
                    "{} reported; each exists, and each source file parses.",
                    counted(layers.files_checked, "file")
                ),
            ),
        },
        unit_test_verification: UnitTests {
            tests_present: layers.unit.count > 0,
            tests_passed: layers.unit.passed,
            test_count: layers.unit.count,
            evidence: layers.unit.evidence.clone(),
        },
        code_quality: CodeQuality {
            follows_standards: layers.quality.is_empty(),
            clean_code: case.outcome(&layers.quality) == Outcome::Pass,
            concerns: layers.quality.iter().map(|note| format!("{}: {}", note.at, note.message)).collect(),
        },
        summary: problems()
            .next()
            .map_or("The acceptance test passes in our own run and exercises the work.".into(), |first| {
                excerpt(&first.message, 400)
            }),
        recommendations,
    };
    Judgment::new(outcome, findings.clone(), &report)
}
