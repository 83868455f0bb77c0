//! The verifiers: pure functions of the task, the settings and the evidence. Nothing here does I/O or reads a clock.

pub mod dispatch;
mod settings;

pub use settings::{Level, Settings};

use crate::event::evidence::{Asked, Evidence};
use crate::event::fault::{self, Fault};
use crate::event::{Finding, Judgment, Note, Rule, Verifier};
use chrono::{DateTime, Utc};
use serde_json::Value;

/// All that a verdict depends on.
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
        _ => Definition {
            judge: |_| {
                Err(Fault::new(&fault::WORKER, "type", "this build lacks that verifier", "Upgrade the worker.").into())
            },
            rules: &[],
            sections: &[],
        },
    }
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    if rules(case.verifier).all(|rule| case.level(rule) == Some(Level::Off)) {
        let cause = "every rule is off, so nothing would be checked";
        return Err(Fault::new(&fault::WORKER, format!("rules.{}", case.verifier), cause, "Turn a rule on.").into());
    }
    (definition(case.verifier).judge)(case)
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

    /// The finding at its configured severity, unless its rule is off.
    fn weigh(&self, note: Note) -> Option<Finding> {
        let severity = self.level(note.rule).map_or(Some(note.rule.severity), Level::severity)?;
        Some(note.into_finding(self.verifier.name(), severity))
    }
}
