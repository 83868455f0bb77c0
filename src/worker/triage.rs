//! Decides what becomes of each delivery: a verdict, another lane, or a wait.

use super::{Interruption, Worker, isolate};
use crate::broker::{Lane, headers};
use crate::engine::{self, Identity, Job, Outage, Step};
use crate::event::{Message, Record};
use crate::telemetry::{Trace, metrics};
use chrono::{DateTime, Utc};
use lapin::message::Delivery;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;

/// A crash counts against every event that the worker held. From this many returns on, an event
/// is verified in a child process, so that only the guilty one suffers.
const SUSPECT_FROM: i64 = 3;

pub struct Handled {
    pub arrival: Arrival,
    pub fate: Fate,
}

/// What the lane keeps of a delivery while it is verified.
pub struct Arrival {
    pub delivery: Delivery,
    /// Those that the verdict carries over.
    pub attributes: BTreeMap<String, String>,
    pub trace: Trace,
    pub received: Instant,
}

pub enum Fate {
    Verdict(Box<Record>),
    /// Through the delay queue, if there was an outage.
    Move {
        lane: Lane,
        first_outage: Option<DateTime<Utc>>,
    },
}

/// Hands on what can be settled at once, and starts a task in `slow` for each of the rest.
pub async fn sort(
    worker: &Arc<Worker>,
    lane: Lane,
    deliveries: Vec<Delivery>,
    handled: &UnboundedSender<Handled>,
    slow: &mut JoinSet<Handled>,
) -> Result<(), Interruption> {
    let _computing = worker.health.computing(lane.name());
    let (suspects, usual): (Vec<_>, Vec<_>) =
        deliveries.into_iter().partition(|it| headers::returns(it) >= SUSPECT_FROM);
    for delivery in suspects {
        slow.spawn(in_isolation(worker.clone(), lane, delivery));
    }
    let (shared, handled, received) = (worker.clone(), handled.clone(), Instant::now());
    let begin_all = move || {
        let mut pending = Vec::new();
        for delivery in usual {
            let (arrival, job) = arrive(&shared, lane, delivery, received);
            let fate = match rightful_lane(&job, lane) {
                Some(lane) => Fate::Move { lane, first_outage: None },
                None => match shared.engine.begin(job) {
                    Step::Done(record) => Fate::Verdict(record),
                    Step::NeedsEvidence(job) => {
                        pending.push((arrival, job));
                        continue;
                    }
                },
            };
            let _ = handled.send(Handled { arrival, fate });
        }
        pending
    };
    for (arrival, job) in engine::off_thread(begin_all).await? {
        let worker = worker.clone();
        slow.spawn(async move {
            let result = worker.engine.finish(*job, Some(&worker.store)).await;
            settle(&worker, lane, arrival, result)
        });
    }
    Ok(())
}

fn arrive(worker: &Worker, lane: Lane, delivery: Delivery, received: Instant) -> (Arrival, Job) {
    let mut job = worker.engine.read(message(&delivery, lane), Identity::OfTheWork);
    job.trace = Trace::consuming(worker.broker.queue(lane).as_str(), &job.task.attributes);
    if delivery.redelivered {
        metrics::retried("redelivery");
    }
    if let Some(sent) = headers::sent_at(&delivery, job.task.attribute("time")) {
        metrics::waited(lane.name(), (Utc::now() - sent).to_std().unwrap_or_default());
    }
    let carried_over =
        job.task.attributes.iter().filter(|(name, _)| name.starts_with("trace") || *name == "correlationid");
    let attributes = carried_over.map(|(name, value)| (name.clone(), value.clone())).collect();
    (Arrival { delivery, attributes, trace: job.trace.clone(), received }, job)
}

fn message(delivery: &Delivery, lane: Lane) -> Message {
    Message { body: delivery.data.clone(), transport: headers::transport(delivery, lane.verifier()) }
}

/// Where the event belongs, if not here. Bad input is answered wherever it is.
fn rightful_lane(job: &Job, here: Lane) -> Option<Lane> {
    job.task.verifier.map(Lane::Of).filter(|lane| *lane != here && job.task.data.is_ok())
}

async fn in_isolation(worker: Arc<Worker>, lane: Lane, delivery: Delivery) -> Handled {
    let (arrival, job) = arrive(&worker, lane, delivery, Instant::now());
    if let Some(lane) = rightful_lane(&job, lane) {
        return Handled { arrival, fate: Fate::Move { lane, first_outage: None } };
    }
    let result = isolate::verify(&worker.engine, lane, job).await;
    settle(&worker, lane, arrival, result)
}

fn settle(worker: &Worker, lane: Lane, arrival: Arrival, result: Result<Record, Outage>) -> Handled {
    let first_outage = headers::first_outage(&arrival.delivery).unwrap_or_else(Utc::now);
    let max_age = worker.engine.settings.retry.max_age;
    let record = match result {
        Ok(record) => record,
        Err(outage) if (Utc::now() - first_outage).to_std().is_ok_and(|age| age >= max_age) => {
            let cause = format!("{outage} (for over {})", humantime::format_duration(max_age));
            let job = worker.engine.read(message(&arrival.delivery, lane), Identity::Fresh);
            worker.engine.give_up(job, &cause, "Send the event again once that is back.")
        }
        Err(outage) => {
            tracing::warn!(%outage, %lane, "the event waits in the delay queue");
            metrics::retried("delay");
            arrival.trace.failed("a dependency is down");
            return Handled { arrival, fate: Fate::Move { lane, first_outage: Some(first_outage) } };
        }
    };
    Handled { arrival, fate: Fate::Verdict(Box::new(record)) }
}
