//! Turns an event into a record: calls the verifier, gathers what it lacks, and calls it again.

mod decide;
mod dossier;
mod gathering;
mod overrule;
mod write_back;

pub use decide::{Decider, Limits, Retry, envelope};
pub use dossier::Dossier;
pub use overrule::{OverruleError, Ruling};

use crate::event::evidence::{Evidence, Halt};
use crate::event::fault::{self, Fault};
use crate::event::record::{Blob, Context};
use crate::event::verdict::UNKNOWN_VERIFIER;
use crate::event::{Digest, Judgment, Message, Record, Task, Verifier};
use crate::gather::{self, Gatherer};
use crate::store::Store;
use crate::telemetry::{Trace, metrics};
use crate::verifiers;
use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use uuid::Uuid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub retry: Retry,
    pub limits: Limits,
    pub verifiers: verifiers::Settings,
    pub gather: gather::Settings,
}

pub struct Engine {
    pub settings: Settings,
    pub decider: Decider,
    gatherer: Arc<Gatherer>,
    recorded_settings: BTreeMap<Option<Verifier>, OnceLock<Blob>>,
}

/// One event on its way to a record.
pub struct Job {
    pub message: Message,
    pub task: Arc<Task>,
    pub trace: Trace,
    identity: Identity,
    started: DateTime<Utc>,
    evidence: Evidence,
    workspace: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Identity {
    /// The same work gets the same record, however often it arrives.
    OfTheWork,
    /// Every run adds a record.
    Fresh,
}

pub enum Step {
    Done(Box<Record>),
    NeedsEvidence(Box<Job>),
}

/// Something that the verdict needs is down for now. It is never recorded, so a later try can succeed.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct Outage(pub String);

impl Engine {
    pub fn new(settings: Settings) -> Arc<Self> {
        Self::of_parts(Decider::new(&settings), Gatherer::new(&settings.gather), settings)
    }

    /// The same means of gathering, under other rules.
    pub fn deciding_by(&self, decider: Decider) -> Arc<Self> {
        Self::of_parts(decider, self.gatherer.clone(), self.settings.clone())
    }

    fn of_parts(decider: Decider, gatherer: Arc<Gatherer>, settings: Settings) -> Arc<Self> {
        let verifiers = Verifier::ALL.into_iter().map(Some).chain([None]);
        let recorded_settings = verifiers.map(|verifier| (verifier, OnceLock::new())).collect();
        Arc::new(Self { decider, gatherer, settings, recorded_settings })
    }

    pub fn read(&self, message: Message, identity: Identity) -> Job {
        let task = Arc::new(self.decider.read(&message));
        Job {
            message,
            task,
            trace: Trace::default(),
            identity,
            started: now(),
            evidence: Evidence::default(),
            workspace: None,
        }
    }

    /// Judges at once what needs no evidence. It uses the CPU, so keep it off the async threads.
    pub fn begin(&self, job: Job) -> Step {
        match self.decider.decide(&job.task, &job.evidence, job.started) {
            Ok(judgment) => Step::Done(Box::new(self.record(job, judgment, false))),
            Err(Halt::Fault(fault)) => Step::Done(Box::new(self.refuse(job, fault, false))),
            Err(Halt::Pending) => Step::NeedsEvidence(Box::new(job)),
        }
    }

    /// Both steps, for callers with one event.
    pub async fn verify(
        self: &Arc<Self>,
        message: Message,
        identity: Identity,
        store: Option<&Store>,
    ) -> Result<Record, Outage> {
        let engine = self.clone();
        match off_thread(move || engine.begin(engine.read(message, identity))).await? {
            Step::Done(record) => Ok(*record),
            Step::NeedsEvidence(job) => self.finish(*job, store).await,
        }
    }

    /// An `error` record for what the worker could not do.
    pub fn give_up(&self, job: Job, cause: &str, fix: &str) -> Record {
        self.refuse(job, Fault::new(&fault::WORKER, "worker", cause, fix), true)
    }

    fn refuse(&self, mut job: Job, fault: Fault, interrupted: bool) -> Record {
        if fault.is_the_workers_doing() {
            job.identity = Identity::Fresh;
        }
        self.record(job, fault.into(), interrupted)
    }

    fn record(&self, job: Job, mut judgment: Judgment, interrupted: bool) -> Record {
        let settings = self.recorded_settings[&job.task.verifier]
            .get_or_init(|| Blob { common: true, ..Blob::json(&self.decider.bearing_on(job.task.verifier)) });
        let mut blobs = job.evidence.to_blobs();
        let finished = now();
        let task_key = record_id(job.task.key());
        let id = job.id().unwrap_or_else(|| Uuid::now_v7().to_string());
        let context = Context {
            version: env!("CARGO_PKG_VERSION").into(),
            event: Digest::of(&job.message.body),
            transport: job.message.transport,
            settings: settings.digest,
            judged_at: job.started,
            duration_us: (finished - job.started).num_microseconds().unwrap_or(0).max(0) as u64,
            workspace: job.workspace,
            evidence: blobs.iter().map(|blob| blob.digest).collect(),
            edits: std::mem::take(&mut judgment.edits),
            judge_tokens: job.evidence.judge_tokens(),
            interrupted,
            overflow: None,
        };
        let verifier = job.task.verifier.map_or(UNKNOWN_VERIFIER, Verifier::name);
        metrics::verified(verifier, Duration::from_micros(context.duration_us), context.judge_tokens);
        let mut record = Record::new(task_key, job.message.body, context, envelope(&job.task, judgment, id, finished));
        blobs.push(settings.clone());
        record.blobs.append(&mut blobs);
        record
    }
}

impl Job {
    fn id(&self) -> Option<String> {
        let key = self.task.key();
        let with_files = self.workspace.map_or(key, |workspace| Digest::of_parts([key.0, workspace.0]));
        (self.identity == Identity::OfTheWork).then(|| record_id(with_files))
    }
}

pub fn record_id(identity: Digest) -> String {
    Uuid::new_v8(std::array::from_fn(|index| identity.0[index])).to_string()
}

/// To the microsecond, as the store keeps it.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}

/// A date, an RFC 3339 time, a time in UTC with no zone, or an age such as `2h`.
pub fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    let in_utc = |padding: &str| format!("{text}{padding}").parse::<DateTime<Utc>>().ok();
    let age = || Utc::now().checked_sub_signed(chrono::Duration::from_std(humantime::parse_duration(text).ok()?).ok()?);
    let time = ["", "Z", ":00Z", "T00:00:00Z"].into_iter().find_map(in_utc).or_else(age);
    time.ok_or_else(|| "expected a date (2027-01-02), a time (2027-01-02T09:00:00Z) or an age (2h)".into())
}

pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Outage> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Outage(error.to_string()))
}
