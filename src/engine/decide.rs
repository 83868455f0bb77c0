//! The pure step from a task and its evidence to a verdict event. Live work and replay both take it.

use super::Settings;
use crate::event::evidence::{Asked, Evidence, Halt};
use crate::event::fault::{self, Fault};
use crate::event::verdict::{RecordRef, TaskRef, UNKNOWN_VERIFIER, Verdict};
use crate::event::{Judgment, Message, Next, Task, VerdictEvent, Verifier};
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
    let verifier = task.verifier.map_or(UNKNOWN_VERIFIER, Verifier::name);
    let word = task.verifier.map_or("error", |verifier| verifier.word(judgment.outcome));
    VerdictEvent {
        specversion: "1.0".into(),
        id: id.clone(),
        source: "/umpired".into(),
        kind: format!("verdict.{}.{verifier}.{}", judgment.outcome, word.to_lowercase()),
        subject: attribute("subject"),
        time,
        correlationid: attribute("correlationid"),
        traceparent: attribute("traceparent"),
        tracestate: attribute("tracestate"),
        data: Verdict {
            schema_version: 1,
            task: TaskRef { source: attribute("source"), id: attribute("id") },
            verifier: verifier.into(),
            outcome: judgment.outcome,
            verdict: word.into(),
            next: judgment.next,
            findings: judgment.findings,
            report: Some(judgment.report),
            outputs: Some(judgment.outputs),
            truncated: false,
            overruled: None,
            record: RecordRef { id, revision: 1, digest: String::new() },
        },
    }
}
