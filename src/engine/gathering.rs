//! The loop around a pure verifier: gather what it lacks, and call it again.

use super::{Engine, Identity, Job, Outage, off_thread};
use crate::event::evidence::Halt;
use crate::event::fault::{self, Fault};
use crate::event::record::to_json;
use crate::event::{Judgment, Outcome, Record, Verifier};
use crate::gather::{Failure, Session};
use crate::store::Store;
use crate::verifiers;
use std::sync::Arc;

/// Verifiers ask for all they know of at once, so real tasks take about ten.
const MAX_ROUNDS: usize = 100;

enum Ending {
    Judged(Judgment),
    Refused(Fault),
    /// Past a cap on evidence.
    CutShort(Judgment),
    Stored(Box<Record>),
}

impl Engine {
    /// With a store, work that already has a record is not done again.
    pub async fn finish(self: &Arc<Self>, mut job: Job, store: Option<&Store>) -> Result<Record, Outage> {
        let deadline = self.settings.limits.deadline;

        let ending = match tokio::time::timeout(deadline, self.gather_and_judge(&mut job, store)).await {
            Ok(Err(Failure::Outage(cause))) => return Err(Outage(cause)),
            Ok(Err(Failure::Fault(fault))) => Err(fault),
            Ok(Ok(ending)) => Ok(ending),
            Err(_) => {
                let cause = format!("verifying took longer than {}", humantime::format_duration(deadline));
                Err(Fault::new(
                    &fault::WORKER,
                    "limits.deadline",
                    cause,
                    "Name a narrower test command, or raise limits.deadline.",
                ))
            }
        };
        let engine = self.clone();
        off_thread(move || match ending {
            Ok(Ending::Stored(record)) => *record,
            Ok(Ending::Judged(judgment)) => engine.record(job, judgment, false),
            // Not reused, so that raising the limit and sending it again helps.
            Ok(Ending::CutShort(judgment)) => engine.record(Job { identity: Identity::Fresh, ..job }, judgment, true),
            Ok(Ending::Refused(fault)) => engine.refuse(job, fault, false),
            Err(fault) => engine.refuse(job, fault, true),
        })
        .await
    }

    async fn gather_and_judge(self: &Arc<Self>, job: &mut Job, store: Option<&Store>) -> Result<Ending, Failure> {
        let (Some(verifier), Ok(data)) = (job.task.verifier, &job.task.data) else {
            return Err(Fault::malformed("data", "unreadable").into());
        };
        let workspace = verifiers::workspace(verifier, data);
        let opening = workspace.as_ref().map(|_| job.trace.child("open workspace"));
        let mut session = self.gatherer.open(workspace, &job.message.transport).await?;
        drop(opening);
        session.trace = job.trace.clone();
        session.hurried = verifier == Verifier::Grounding;
        let ending = async {
            let runs_code = matches!(verifier, Verifier::Acceptance | Verifier::Bundle);
            if runs_code {
                job.workspace = Some(session.digest().await?);
            }
            // Where only a few files are read, which they are is known afterwards, and the commit finds the twin.
            let is_known_by_what_is_read = !runs_code && session.workspace.is_some();
            if let (Some(store), Some(id), false) = (store, job.id(), is_known_by_what_is_read) {
                // If the store is down, the commit will wait for it.
                if let Some(record) = store.latest(&[&id]).await.ok().and_then(|mut found| found.remove(&id)) {
                    return Ok(Ending::Stored(Box::new(record)));
                }
            }
            let ending = self.rounds(job, &mut session).await?;
            if is_known_by_what_is_read {
                job.workspace = Some(verifiers::digest_of_files_read(&job.evidence));
            }
            session.check_unchanged().await.map(|()| ending)
        }
        .await;
        session.close().await;
        ending
    }

    async fn rounds(self: &Arc<Self>, job: &mut Job, session: &mut Session) -> Result<Ending, Failure> {
        let limits = &self.settings.limits;
        let mut bytes = 0;
        for _ in 0..MAX_ROUNDS {
            let missing = job.evidence.take_missing();
            if job.evidence.entries().len() + missing.len() > limits.probes {
                break;
            }
            let gathered = session.gather(missing).await?;
            bytes += gathered.iter().map(|entry| to_json(entry).len()).sum::<usize>();
            if bytes > limits.evidence_bytes {
                break;
            }
            job.evidence.extend(gathered);
            let (engine, task, evidence, time) =
                (self.clone(), job.task.clone(), std::mem::take(&mut job.evidence), job.started);
            let deciding = off_thread(move || (engine.decider.decide(&task, &evidence, time), evidence));
            let decided;
            (decided, job.evidence) = deciding.await.map_err(|outage| Failure::Outage(outage.0))?;
            match decided {
                Ok(judgment) => return Ok(Ending::Judged(judgment)),
                Err(Halt::Fault(fault)) => return Ok(Ending::Refused(fault)),
                Err(Halt::Pending) => {}
            }
        }
        let fault =
            Fault::limit("data", "verifying it needs more evidence than limits.probes and limits.evidence_bytes allow");
        Ok(Ending::CutShort(Judgment::new(Outcome::Unsure, vec![fault.into_finding()], &serde_json::Map::new())))
    }
}
