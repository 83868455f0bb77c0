//! The contract verifier's report and routing.

use super::Verified;
use super::clause::{FIELD_COVERAGE, Standing};
use crate::event::{Judgment, Next, Note, Outcome, Severity, Verifier};
use crate::verifiers::Case;
use schemars::JsonSchema;
use serde::Serialize;

/// The rest are in the findings and the log.
const MAX_POINTS_IN_DETAIL: usize = 8;

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "ContractReport")]
pub struct Report {
    pub(super) project_slug: Option<String>,
    pub(super) wp_path: Option<String>,
    pub(super) wp_id: Option<String>,
    pub(super) mode: &'static str,
    pub(super) overall_state: &'static str,
    pub(super) unit_results: Vec<UnitResult>,
    pub(super) failures: Option<Vec<String>>,
    pub(super) log_path: Option<String>,
    pub(super) verified_at: String,
}

#[derive(Serialize, JsonSchema)]
pub struct UnitResult {
    unit_index: usize,
    unit_title: String,
    state: &'static str,
    detail: String,
}

impl Verified {
    pub(super) fn notes(&self) -> Vec<Note> {
        let note = |clause: &super::clause::Clause| {
            let (ceiling, fix) = match clause.standing {
                Standing::Violated => {
                    (Severity::Critical, "Redo the work so that it meets this, and record the new Result.")
                }
                Standing::Undecided => (
                    Severity::Warning,
                    "State in the Result what shows this, in the contract's own terms, or have a person decide.",
                ),
                _ => return None,
            };
            Some(clause.rule.note(&self.at, clause.describe(), fix).at_most(ceiling))
        };
        let checks_nothing = self.clauses.iter().all(|clause| clause.standing == Standing::Noted);
        let empty = checks_nothing.then(|| {
            FIELD_COVERAGE
                .note(&self.at, "The contract requires nothing that can be checked.", "Write B.")
                .at_most(Severity::Warning)
        });
        self.clauses.iter().filter_map(note).chain(empty).collect()
    }

    fn detail(&self) -> String {
        let worst = self.clauses.iter().map(|clause| clause.standing).max().unwrap_or(Standing::Noted);
        let points: Vec<_> = self.clauses.iter().filter(|clause| clause.standing == worst).collect();
        match worst {
            Standing::Noted => "The contract requires nothing that can be checked.".into(),
            Standing::Met => format!(
                "All {} points are met: field coverage, type conformance and constraint satisfaction hold.",
                points.len()
            ),
            _ => {
                points.iter().take(MAX_POINTS_IN_DETAIL).map(|clause| clause.describe()).collect::<Vec<_>>().join("; ")
            }
        }
    }
}

pub(super) fn judgment(case: &Case, units: &[Verified], report: Report) -> Judgment {
    let outcome = overall(units);
    let result = |unit: &Verified| UnitResult {
        unit_index: unit.index,
        unit_title: unit.title.clone(),
        state: Verifier::Contract.word(unit.outcome),
        detail: unit.detail(),
    };
    let failures: Vec<String> = units
        .iter()
        .filter(|unit| unit.outcome != Outcome::Pass)
        .map(|unit| format!("{}: {}", unit.title, unit.detail()))
        .collect();
    let report = Report {
        overall_state: Verifier::Contract.word(outcome),
        unit_results: units.iter().map(result).collect(),
        failures: (!failures.is_empty()).then_some(failures),
        verified_at: super::timestamp(case),
        ..report
    };
    let next = match (report.mode, outcome) {
        ("BATCH", Outcome::Pass) => Next::Archive,
        ("BATCH", _) => Next::Review,
        _ => outcome.usual_next(),
    };
    Judgment { next, ..Judgment::new(outcome, case.weigh_all(units.iter().flat_map(Verified::notes)), &report) }
}

pub(super) fn overall(units: &[Verified]) -> Outcome {
    units.iter().map(|unit| unit.outcome).max().unwrap_or(Outcome::Unsure)
}
