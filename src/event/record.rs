//! The immutable record of one verification.

use super::evidence::Edit;
use super::verdict::MAX_VERDICT_BYTES;
use super::{Digest, Outcome, Transport, VerdictEvent};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

const DIGEST_HEX_LENGTH: usize = 64;
const CLOSING: &[u8] = b"\"}}}";

/// Exact bytes, with the few fields that the store searches by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub revision: u32,
    /// The id that the task alone gives. `id` differs where files or a fresh run bear on it too.
    pub task_key: String,
    pub recorded_at: DateTime<Utc>,
    pub subject: String,
    pub signature: Signature,
    #[serde(with = "base64_bytes")]
    pub event: Vec<u8>,
    /// A [`Context`] as JSON.
    #[serde(with = "base64_bytes")]
    pub context: Vec<u8>,
    /// The verdict event as published.
    #[serde(with = "base64_bytes")]
    pub verdict: Vec<u8>,
    /// What `context` refers to, on its way into the store. Empty in a record that was read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blobs: Vec<Blob>,
}

/// Everything besides the event that bore on the verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    /// The version of umpired that judged.
    pub version: String,
    pub transport: Transport,
    pub event: Digest,
    pub settings: Digest,
    pub judged_at: DateTime<Utc>,
    pub duration_us: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge_tokens: Option<u64>,
    /// The verdict came from the engine (a workspace refused, a deadline), not from the verifier.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// The whole verdict event, where the published one is truncated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overflow: Option<Digest>,
}

impl Context {
    pub fn blobs(&self) -> impl Iterator<Item = Digest> + '_ {
        self.evidence.iter().copied().chain(self.overflow).chain([self.settings])
    }
}

/// Bytes kept once, by digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub digest: Digest,
    #[serde(with = "base64_bytes")]
    pub bytes: Arc<[u8]>,
    /// Nearly every record refers to it, so a store may remember having written it.
    #[serde(skip)]
    pub common: bool,
}

impl Blob {
    pub fn json(value: &impl Serialize) -> Self {
        let bytes = to_json(value);
        Self { digest: Digest::of(&bytes), bytes: bytes.into(), common: false }
    }
}

/// The verdict's type and then its rules, joined by spaces. There are few distinct signatures,
/// so one index on them serves every search by outcome, verifier and rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature(pub String);

impl Signature {
    pub fn of(event: &VerdictEvent) -> Self {
        let rules: BTreeSet<&str> = event.data.findings.iter().map(|finding| finding.rule.as_str()).collect();
        Self(rules.into_iter().fold(event.kind.clone(), |joined, rule| joined + " " + rule))
    }

    pub fn kind(&self) -> &str {
        self.0.split(' ').next().unwrap_or_default()
    }

    pub fn outcome(&self) -> Outcome {
        self.kind().split('.').nth(1).and_then(Outcome::named).unwrap_or(Outcome::Error)
    }

    pub fn verifier(&self) -> &str {
        self.kind().split('.').nth(2).unwrap_or_default()
    }

    pub fn rules(&self) -> impl Iterator<Item = &str> {
        self.0.split(' ').skip(1)
    }
}

impl Record {
    /// Binds a verdict to its event and context: the digest in the verdict covers all three.
    pub fn new(task_key: String, event: Vec<u8>, mut context: Context, mut verdict: VerdictEvent) -> Self {
        let signature = Signature::of(&verdict);
        verdict.data.record.digest = format!("sha256:{:0>DIGEST_HEX_LENGTH$}", "");
        let mut bytes = to_json(&verdict);
        let mut blobs = Vec::new();
        context.overflow = None;
        if bytes.len() > MAX_VERDICT_BYTES {
            let whole = Blob::json(&verdict);
            context.overflow = Some(whole.digest);
            blobs.push(whole);
            bytes = truncated(&mut verdict);
        }
        let context = to_json(&context);
        let covered = bytes.len() - DIGEST_HEX_LENGTH - CLOSING.len();
        let digest = Digest::of_parts([&context, &bytes[..covered]]).to_string();
        bytes[covered..covered + DIGEST_HEX_LENGTH].copy_from_slice(digest.as_bytes());
        Self {
            id: verdict.id,
            revision: verdict.data.record.revision,
            task_key,
            recorded_at: verdict.time,
            subject: searchable(verdict.subject.as_deref().unwrap_or_default()),
            signature,
            event,
            context,
            verdict: bytes,
            blobs,
        }
    }

    /// After a commit: false if the store already had it.
    pub fn is_new(&self) -> bool {
        !self.blobs.is_empty()
    }

    pub fn read_context(&self) -> serde_json::Result<Context> {
        serde_json::from_slice(&self.context)
    }

    pub fn read_verdict(&self) -> serde_json::Result<VerdictEvent> {
        serde_json::from_slice(&self.verdict)
    }

    /// Whether the event, context and verdict are still those that the verdict's digest was made from.
    pub fn is_intact(&self, context: &Context) -> bool {
        let Some(covered) = self.verdict.len().checked_sub(DIGEST_HEX_LENGTH + CLOSING.len()) else { return false };
        let digest = Digest::of_parts([&self.context, &self.verdict[..covered]]).to_string();
        self.verdict[covered..].starts_with(digest.as_bytes()) && context.event == Digest::of(&self.event)
    }
}

/// A subject as the store indexes it. PostgreSQL's text refuses NUL.
pub fn searchable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn truncated(verdict: &mut VerdictEvent) -> Vec<u8> {
    let data = &mut verdict.data;
    (data.report, data.outputs, data.truncated) = (None, None, true);
    data.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    loop {
        let bytes = to_json(verdict);
        let findings = &mut verdict.data.findings;
        if bytes.len() <= MAX_VERDICT_BYTES || findings.is_empty() {
            return bytes;
        }
        findings.truncate(findings.len() / 2);
    }
}

/// For the project's own types, whose keys are all strings and which therefore always serialise.
pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

mod base64_bytes {
    use base64::Engine as _;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: From<Vec<u8>>>(deserializer: D) -> Result<T, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(T::from).map_err(D::Error::custom)
    }
}
