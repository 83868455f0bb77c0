//! The verifiers: pure functions of the task, the settings and the evidence. Nothing here does I/O or reads a clock.

pub mod acceptance;
pub mod bundle;
pub mod claims;
mod code;
pub mod contract;
pub mod dispatch;
pub mod grounding;
mod opinion;
mod overrule;
mod settings;
mod words;

pub use overrule::overrule;
pub use settings::{Level, Settings};

use crate::event::evidence::{Asked, Evidence, Observation, Probe};
use crate::event::fault::{self, Fault};
use crate::event::{Digest, Finding, Judgment, Note, Outcome, Rule, Severity, Verifier};
use chrono::{DateTime, Utc};
use serde_json::Value;

/// All that a verdict depends on.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub verifier: Verifier,
    pub data: &'a Value,
    pub settings: &'a Settings,
    pub evidence: &'a Evidence,
    pub time: DateTime<Utc>,
}

struct Definition {
    judge: fn(&Case) -> Asked<Judgment>,
    rules: &'static [&'static [&'static Rule]],
    /// The sections of [`Settings`] that it reads, besides `rules`.
    sections: &'static [&'static str],
}

fn definition(verifier: Verifier) -> Definition {
    match verifier {
        Verifier::Dispatch => Definition { judge: dispatch::judge, rules: &[dispatch::RULES], sections: &["dispatch"] },
        Verifier::Acceptance => Definition {
            judge: acceptance::judge,
            rules: &[acceptance::RULES, code::RULES],
            sections: &["code", "judge"],
        },
        Verifier::Bundle => {
            Definition { judge: bundle::judge, rules: &[bundle::RULES, code::RULES], sections: &["code", "judge"] }
        }
        Verifier::Grounding => Definition {
            judge: grounding::judge,
            rules: &[grounding::RULES],
            sections: &["grounding", "entailment", "judge"],
        },
        Verifier::Contract => {
            Definition { judge: contract::judge, rules: &[contract::RULES], sections: &["entailment", "judge"] }
        }
    }
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    if rules(case.verifier).all(|rule| case.level(rule) == Some(Level::Off)) {
        let cause = "every rule is off, so nothing would be checked";
        return Err(Fault::new(&fault::WORKER, format!("rules.{}", case.verifier), cause, "Turn a rule on.").into());
    }
    (definition(case.verifier).judge)(case)
}

/// The `workspace` that a task's probes are about.
pub fn workspace(verifier: Verifier, data: &Value) -> Option<Value> {
    match (verifier, data) {
        (Verifier::Dispatch | Verifier::Grounding, _) => None,
        (Verifier::Bundle, Value::String(message)) => bundle::from_message(message).ok()?.get("workspace").cloned(),
        _ => data.get("workspace").filter(|workspace| !workspace.is_null()).cloned(),
    }
}

/// What a task read of its workspace, our own write-backs aside.
pub fn digest_of_files_read(evidence: &Evidence) -> Digest {
    let digest = |(probe, observation): (&Probe, &Observation)| match (probe, observation) {
        (Probe::File { path }, _) if path.starts_with(contract::LOGS) => None,
        (Probe::File { path }, Observation::File(file)) => {
            let content = file.as_ref().map(|file| contract::plan::Plan::parse(&file.text).digest_without_states().0);
            Some(Digest::of_parts([path.as_bytes(), content.as_ref().map_or(&[], |digest| &digest[..])]).0)
        }
        _ => None,
    };
    Digest::of_parts(evidence.entries().filter_map(digest))
}

pub fn rules(verifier: Verifier) -> impl Iterator<Item = &'static Rule> {
    definition(verifier).rules.iter().flat_map(|group| group.iter().copied())
}

/// Every rule with its group, the rules behind `error` verdicts included.
pub fn catalogue() -> impl Iterator<Item = (&'static str, &'static Rule)> {
    let of_verifiers =
        Verifier::ALL.into_iter().flat_map(|verifier| rules(verifier).map(move |rule| (verifier.name(), rule)));
    of_verifiers.chain(fault::RULES.iter().map(|rule| (fault::GROUP, *rule)))
}

impl Case<'_> {
    fn level(&self, rule: &Rule) -> Option<Level> {
        self.settings.rules.get(&self.verifier)?.get(rule.name).copied()
    }

    fn weigh_all(&self, notes: impl IntoIterator<Item = Note>) -> Vec<Finding> {
        let mut findings: Vec<Finding> = notes.into_iter().filter_map(|note| self.weigh(note)).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut seen = std::collections::HashSet::new();
        findings.retain(|finding| seen.insert((finding.at.clone(), finding.message.clone())));
        findings
    }

    /// The outcome that these notes give at their configured severities.
    fn outcome<'a>(&self, notes: impl IntoIterator<Item = &'a Note>) -> Outcome {
        match notes.into_iter().filter_map(|note| Some(self.severity(note.rule)?.min(note.ceiling))).max() {
            Some(Severity::Critical) => Outcome::Fail,
            Some(Severity::Warning) => Outcome::Unsure,
            _ => Outcome::Pass,
        }
    }

    fn severity(&self, rule: &Rule) -> Option<Severity> {
        self.level(rule).map_or(Some(rule.severity), Level::severity)
    }

    /// The finding at its configured severity, unless its rule is off.
    fn weigh(&self, note: Note) -> Option<Finding> {
        let severity = self.severity(note.rule)?;
        Some(note.into_finding(self.verifier.name(), severity))
    }
}
