//! Judges one record again, and says how the verdict differs.

use super::{Blobs, Opened};
use crate::engine::{Decider, Engine, Identity, Outage, envelope};
use crate::event::evidence::{Evidence, Halt};
use crate::event::record::{Context, to_json};
use crate::event::verdict::{TaskRef, Verdict};
use crate::event::{Digest, Finding, Judgment, Message, Outcome, Record, VerdictEvent};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

/// One line of `umpired replay --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Replayed {
    pub record: Option<String>,
    pub task: TaskRef,
    pub result: Likeness,
    pub was: Option<Gist>,
    pub now: Option<Gist>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Same,
    Reworded,
    Changed,
    Incomplete,
    Missing,
    Mismatch,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gist {
    pub outcome: Outcome,
    pub verdict: String,
    pub rules: BTreeSet<String>,
    /// Those that the other side lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

impl Likeness {
    pub fn name(self) -> &'static str {
        ["same", "reworded", "changed", "incomplete", "missing", "mismatch"][self as usize]
    }

    pub fn is_fine(self) -> bool {
        self <= Self::Reworded
    }
}

impl Gist {
    fn beside(verdict: &Verdict, other: &Verdict) -> Self {
        Self {
            outcome: verdict.outcome,
            verdict: verdict.verdict.clone(),
            rules: verdict.findings.iter().map(|finding| finding.rule.clone()).collect(),
            findings: verdict.findings.iter().filter(|it| !other.findings.contains(it)).cloned().collect(),
        }
    }
}

impl Replayed {
    /// For a verdict that could not be compared with another.
    pub(super) fn alone(result: Likeness, id: &str, verdict: &[u8], cause: impl Into<String>) -> Self {
        let was = serde_json::from_slice::<VerdictEvent>(verdict).ok().map(|event| event.data);
        Self {
            record: Some(id.into()),
            task: was.as_ref().map(|was| was.task.clone()).unwrap_or_default(),
            result,
            was: was.map(|was| Gist::beside(&was, &was)),
            now: None,
            cause: Some(cause.into()),
        }
    }

    pub(super) fn comparing(was: &Verdict, now: &Verdict) -> Self {
        fn decision(verdict: &Verdict) -> impl PartialEq + '_ {
            let rules: BTreeSet<_> = verdict.findings.iter().map(|it| (&it.rule, it.severity)).collect();
            (verdict.outcome, &verdict.verdict, verdict.next, rules)
        }
        fn wording(verdict: &Verdict) -> impl PartialEq + '_ {
            (&verdict.findings, verdict.report.as_ref().map(|report| report.get()), &verdict.outputs)
        }
        let result = match (decision(was) == decision(now), wording(was) == wording(now)) {
            (true, true) => Likeness::Same,
            (true, false) => Likeness::Reworded,
            (false, _) => Likeness::Changed,
        };
        Self {
            record: Some(was.record.id.clone()),
            task: was.task.clone(),
            result,
            was: Some(Gist::beside(was, now)),
            now: Some(Gist::beside(now, was)),
            cause: None,
        }
    }
}

pub struct Replayer {
    pub(super) engine: Arc<Engine>,
    /// Judge under the engine's rules, not each record's own.
    what_if: bool,
    deciders: Mutex<HashMap<Digest, Arc<Decider>>>,
}

impl Replayer {
    pub fn new(engine: Arc<Engine>, what_if: bool) -> Arc<Self> {
        Arc::new(Self { engine, what_if, deciders: Mutex::default() })
    }

    fn decider(&self, context: &Context, blobs: &Blobs) -> Result<Arc<Decider>, String> {
        let recorded = blobs.get(&context.settings)?;
        let mut deciders = self.deciders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(decider) = deciders.get(&context.settings) {
            return Ok(decider.clone());
        }
        let today = &self.engine.decider;
        let recorded = today.under(recorded).map_err(|error| format!("its settings cannot be read: {error}"))?;
        let decider = Arc::new(if self.what_if { today.with_models_of(&recorded) } else { recorded });
        deciders.insert(context.settings, decider.clone());
        Ok(decider)
    }

    /// From the recorded evidence alone.
    pub(super) fn replay(&self, (record, context): Opened, blobs: &Blobs) -> Replayed {
        let replayed = context.and_then(|context| self.judge_again(&record, context, blobs));
        replayed.unwrap_or_else(|cause| Replayed::alone(Likeness::Mismatch, &record.id, &record.verdict, cause))
    }

    fn judge_again(&self, record: &Record, context: Context, blobs: &Blobs) -> Result<Replayed, String> {
        let decider = self.decider(&context, blobs)?;
        let gathered = context.evidence.iter().map(|digest| blobs.get(digest)).collect::<Result<Vec<_>, _>>()?;
        let mut evidence = Evidence::from_blobs(gathered.into_iter().map(|bytes| &bytes[..])).map_err(unreadable)?;
        let whole = whole_verdict(record, &context, blobs)?;
        let was = || serde_json::from_slice::<VerdictEvent>(whole).map(|event| event.data).map_err(unreadable);
        let task = decider.read(&Message { body: record.event.clone(), transport: context.transport });
        let judgment: Judgment = match decider.decide(&task, &evidence, context.judged_at) {
            // No rule gave this verdict: the workspace was refused, or time ran out.
            _ if context.interrupted => return was().map(|was| Replayed::comparing(&was, &was)),
            Ok(judgment) => judgment,
            Err(Halt::Fault(fault)) => fault.into(),
            Err(Halt::Pending) => {
                let wanted = evidence.take_missing().first().map(|probe| probe.describe()).unwrap_or_default();
                let cause = format!("the rules need evidence that was never gathered: {wanted}");
                return Ok(Replayed::alone(Likeness::Incomplete, &record.id, &record.verdict, cause));
            }
        };
        let now = envelope(&task, judgment, record.id.clone(), record.recorded_at);
        // Nearly always the bytes are the same up to the digest, which saves parsing them.
        if to_json(&now).strip_suffix(b"\"}}}").is_some_and(|start| whole.starts_with(start)) {
            return Ok(Replayed::comparing(&now.data, &now.data));
        }
        Ok(Replayed::comparing(&was()?, &now.data))
    }

    /// From fresh evidence.
    pub(super) async fn rerun(&self, (record, context): Opened, blobs: &Blobs) -> Result<Replayed, Outage> {
        let prepared = context.and_then(|context| {
            let was: VerdictEvent =
                serde_json::from_slice(whole_verdict(&record, &context, blobs)?).map_err(unreadable)?;
            Ok((self.decider(&context, blobs)?, context.transport, was))
        });
        let (decider, transport, was) = match prepared {
            Ok(prepared) => prepared,
            Err(cause) => return Ok(Replayed::alone(Likeness::Mismatch, &record.id, &record.verdict, cause)),
        };
        let engine = self.engine.deciding_by(decider.with_models_of(&self.engine.decider));
        Ok(Replayed::comparing(&was.data, &afresh(&engine, Message { body: record.event, transport }).await?))
    }
}

pub(super) async fn afresh(engine: &Arc<Engine>, message: Message) -> Result<Verdict, Outage> {
    let record = engine.verify(message, Identity::Fresh, None).await?;
    record.read_verdict().map(|event| event.data).map_err(|error| Outage(error.to_string()))
}

fn whole_verdict<'a>(record: &'a Record, context: &Context, blobs: &'a Blobs) -> Result<&'a [u8], String> {
    context.overflow.map_or(Ok(&record.verdict), |digest| blobs.get(&digest).map(|bytes| &bytes[..]))
}

fn unreadable(error: serde_json::Error) -> String {
    format!("it cannot be read: {error}")
}
