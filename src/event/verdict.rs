//! The verdict event, and the judgment inside it.

use super::Finding;
use super::evidence::Edit;
use super::fault::Fault;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::fmt;

pub const MAX_VERDICT_BYTES: usize = 1 << 20;
pub const UNKNOWN_VERIFIER: &str = "unknown";

/// A CloudEvents 1.0 envelope around a verdict.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VerdictEvent {
    pub specversion: String,
    /// The record's id.
    pub id: String,
    pub source: String,
    /// `verdict.<outcome>.<verifier>.<verdict in lower case>`; also the routing key.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub time: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlationid: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tracestate: Option<String>,
    pub data: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub schema_version: u32,
    pub task: TaskRef,
    /// One of the five verifiers, or `unknown` where none could be chosen.
    pub verifier: String,
    pub outcome: Outcome,
    /// The verifier's own word.
    pub verdict: String,
    pub next: Next,
    pub findings: Vec<Finding>,
    /// The verifier's own report. Absent when `truncated`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub report: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Outputs>,
    /// The event would pass 1 MiB: read the whole verdict by its record id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    #[serde(default, rename = "override", skip_serializing_if = "Option::is_none")]
    pub overruled: Option<Override>,
    // Last, so that the digest sits at a fixed distance from the end of the bytes that it covers.
    pub record: RecordRef,
}

impl Verdict {
    /// Null where it was truncated.
    pub fn read_report(&self) -> Value {
        self.report.as_ref().and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    /// The event's type and routing key.
    pub fn kind(&self) -> String {
        format!("verdict.{}.{}.{}", self.outcome, self.verifier, self.verdict.to_lowercase())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TaskRef {
    pub source: Option<String>,
    pub id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordRef {
    pub id: String,
    pub revision: u32,
    pub digest: String,
}

/// Who overruled the verifier, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Override {
    pub by: String,
    pub reason: String,
    pub was: Outcome,
}

/// What a verifier produces besides its report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// Path in the workspace to text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_context: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub self_evaluation: Option<Value>,
}

/// What a verifier decided.
#[derive(Clone, Debug)]
pub struct Judgment {
    pub outcome: Outcome,
    pub next: Next,
    pub findings: Vec<Finding>,
    pub report: Box<RawValue>,
    pub outputs: Outputs,
    pub edits: Vec<Edit>,
}

impl Judgment {
    pub fn new(outcome: Outcome, findings: Vec<Finding>, report: &impl Serialize) -> Self {
        // Reports are structs with string keys, which always serialise.
        let report = serde_json::value::to_raw_value(report).unwrap_or_default();
        Self { outcome, next: outcome.usual_next(), findings, report, outputs: Outputs::default(), edits: vec![] }
    }
}

impl From<Fault> for Judgment {
    fn from(fault: Fault) -> Self {
        Self::new(Outcome::Error, vec![fault.into_finding()], &Map::new())
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Unsure,
    Fail,
    Error,
}

impl Outcome {
    pub const ALL: [Self; 4] = [Self::Pass, Self::Unsure, Self::Fail, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unsure => "unsure",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|outcome| outcome.name() == name)
    }

    pub fn usual_next(self) -> Next {
        match self {
            Self::Pass => Next::Proceed,
            Self::Unsure => Next::Review,
            Self::Fail => Next::Retry,
            Self::Error => Next::Escalate,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The suggested route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Next {
    Proceed,
    Retry,
    Review,
    Archive,
    Escalate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Verifier {
    Dispatch,
    Acceptance,
    Bundle,
    Grounding,
    Contract,
}

impl Verifier {
    pub const ALL: [Self; 5] = [Self::Dispatch, Self::Acceptance, Self::Bundle, Self::Grounding, Self::Contract];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dispatch => "dispatch",
            Self::Acceptance => "acceptance",
            Self::Bundle => "bundle",
            Self::Grounding => "grounding",
            Self::Contract => "contract",
        }
    }

    /// The verifier that the last word of an event type or routing key names.
    pub fn named_by(dotted: &str) -> Option<Self> {
        let word = dotted.rsplit('.').next()?.trim();
        Self::ALL.into_iter().find(|verifier| verifier.name().eq_ignore_ascii_case(word))
    }

    /// The verifier's own word for an outcome. One with two words says its failing word for `unsure`.
    pub fn word(self, outcome: Outcome) -> &'static str {
        let [pass, unsure, fail] = match self {
            Self::Dispatch => ["approved", "rejected", "rejected"],
            Self::Acceptance => ["pass", "warning", "fail"],
            Self::Bundle => ["PASS", "FAIL", "FAIL"],
            Self::Grounding => ["PASS", "LOW_CONFID", "REJECT"],
            Self::Contract => ["SUCCESS", "FAILURE", "FAILURE"],
        };
        match outcome {
            Outcome::Pass => pass,
            Outcome::Unsure => unsure,
            Outcome::Fail => fail,
            Outcome::Error => "error",
        }
    }

    /// Fields that only this verifier's input has.
    pub(super) fn telling_fields(self) -> &'static [&'static str] {
        match self {
            Self::Dispatch => &["calls", "prompts"],
            Self::Acceptance => &["specification", "taskId"],
            Self::Bundle => &["task_id", "bundle"],
            Self::Grounding => &["executor_final_answer"],
            Self::Contract => &["contract", "wp_path", "work_title"],
        }
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
