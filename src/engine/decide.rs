//! The pure step from a task and its evidence to a verdict event. Live work and replay both take it.

use super::Settings;
use crate::event::evidence::{Asked, Evidence, Halt};
use crate::event::fault::{self, Fault};
use crate::event::verdict::{RecordRef, UNKNOWN_VERIFIER, Verdict};
use crate::event::{Judgment, Message, Next, Task, VerdictEvent, Verifier};
use crate::verifiers::contract::Clause;
use crate::verifiers::{self, Case};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub max_attempts: u32,
    #[serde(with = "humantime_serde")]
    pub delay: Duration,
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub event_bytes: usize,
    #[serde(with = "humantime_serde")]
    pub deadline: Duration,
    pub probes: usize,
    pub evidence_bytes: usize,
}

/// Exactly the settings that bear on a verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decider {
    event_bytes: usize,
    max_attempts: u32,
    verifiers: verifiers::Settings,
}

impl Decider {
    pub fn new(settings: &Settings) -> Self {
        let (event_bytes, max_attempts) = (settings.limits.event_bytes, settings.retry.max_attempts);
        Self { event_bytes, max_attempts, verifiers: settings.verifiers.clone() }
    }

    pub(super) fn bearing_on(&self, verifier: Option<Verifier>) -> Value {
        let verifiers = verifier.map_or_else(Map::new, |verifier| self.verifiers.bearing_on(verifier));
        json!({ "event_bytes": self.event_bytes, "max_attempts": self.max_attempts, "verifiers": verifiers })
    }

    /// These settings under a record's. A key that is newer than the record keeps its value from here.
    pub fn under(&self, recorded: &[u8]) -> serde_json::Result<Self> {
        fn overlay(ours: &mut Value, theirs: Value, depth: usize) {
            match (ours, theirs) {
                (Value::Object(ours), Value::Object(theirs)) if depth < 3 => {
                    theirs
                        .into_iter()
                        .for_each(|(key, value)| overlay(ours.entry(key).or_insert(Value::Null), value, depth + 1));
                }
                (ours, theirs) => *ours = theirs,
            }
        }
        let mut merged = serde_json::to_value(self)?;
        overlay(&mut merged, serde_json::from_slice(recorded)?, 0);
        serde_json::from_value(merged)
    }

    /// These rules, with the judge and the model that the other had or lacked.
    pub fn with_models_of(&self, other: &Self) -> Self {
        let (judge, entailment) = (other.verifiers.judge.clone(), other.verifiers.entailment);
        Self { verifiers: verifiers::Settings { judge, entailment, ..self.verifiers.clone() }, ..*self }
    }

    /// Each unit of a contract with how its clauses stand. Empty for any other task.
    pub fn clauses(&self, task: &Task, evidence: &Evidence, time: DateTime<Utc>) -> Vec<(String, Vec<Clause>)> {
        let (Some(verifier @ Verifier::Contract), Ok(data)) = (task.verifier, &task.data) else { return vec![] };
        verifiers::contract::explain(&Case { verifier, data, settings: &self.verifiers, evidence, time })
            .unwrap_or_default()
    }

    pub fn read(&self, message: &Message) -> Task {
        Task::read(message, self.event_bytes)
    }

    pub fn decide(&self, task: &Task, evidence: &Evidence, time: DateTime<Utc>) -> Asked<Judgment> {
        let data = task.data.as_ref().map_err(|fault| Halt::Fault(fault.clone()))?;
        let verifier = task.verifier.ok_or_else(|| Fault::malformed("type", "names no verifier"))?;
        let case = Case { verifier, data, settings: &self.verifiers, evidence, time };
        let crashed =
            |_| Fault::new(&fault::WORKER, "worker", "the verifier crashed", "Report this event as a bug in umpired.");
        let mut judgment = catch_unwind(AssertUnwindSafe(|| verifiers::judge(&case))).map_err(crashed)??;
        if judgment.next == Next::Retry && task.attempt() >= self.max_attempts {
            judgment.next = Next::Review;
        }
        Ok(judgment)
    }
}

pub fn envelope(task: &Task, judgment: Judgment, id: String, time: DateTime<Utc>) -> VerdictEvent {
    let attribute = |name| task.attribute(name).map(str::to_owned);
    let data = Verdict {
        schema_version: 1,
        task: task.name(),
        verifier: task.verifier.map_or(UNKNOWN_VERIFIER, Verifier::name).into(),
        outcome: judgment.outcome,
        verdict: task.verifier.map_or("error", |verifier| verifier.word(judgment.outcome)).into(),
        next: judgment.next,
        findings: judgment.findings,
        report: Some(judgment.report),
        outputs: Some(judgment.outputs),
        truncated: false,
        overruled: None,
        record: RecordRef { id: id.clone(), revision: 1, digest: String::new() },
    };
    VerdictEvent {
        specversion: "1.0".into(),
        id,
        source: "/umpired".into(),
        kind: data.kind(),
        subject: attribute("subject"),
        time,
        correlationid: attribute("correlationid"),
        traceparent: attribute("traceparent"),
        tracestate: attribute("tracestate"),
        data,
    }
}
