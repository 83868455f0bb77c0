//! One lane: verify, commit, publish, acknowledge, in that order.
//!
//! The unacknowledged delivery is the outbox. After a crash at any point it comes back, and the
//! stored verdict is published again. The three stages overlap, and each takes all that is ready.

use super::acks::Acks;
use super::triage::{self, Arrival, Fate, Handled};
use super::{Backoff, Interruption, Worker};
use crate::broker::{self, Lane, Outgoing, Publisher, Sent};
use crate::event::Record;
use crate::store;
use crate::telemetry::{Trace, metrics};
use futures_util::StreamExt;
use lapin::{Channel, Connection, Consumer};
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

/// Larger batches are no faster, and hold more memory.
const MAX_BATCH: usize = 128;

pub struct OpenLane {
    worker: Arc<Worker>,
    lane: Lane,
    channel: Channel,
    consumer: Consumer,
    publisher: Publisher,
}

struct Published {
    sent: Sent,
    done: Vec<u64>,
    dead: Vec<u64>,
    /// When each came, and the spans that end with the confirmation.
    timed: Vec<(Instant, [Trace; 2])>,
}

pub async fn open(
    worker: Arc<Worker>,
    lane: Lane,
    consuming: &Connection,
    publisher: Publisher,
) -> Result<OpenLane, Interruption> {
    let channel = consuming.create_channel().await?;
    channel.basic_qos(worker.widths.width(lane), Default::default()).await?;
    let consumer =
        channel.basic_consume(worker.broker.queue(lane), "".into(), Default::default(), Default::default()).await?;
    Ok(OpenLane { worker, lane, channel, consumer, publisher })
}

impl OpenLane {
    pub async fn run(self) -> Result<(), Interruption> {
        // The prefetch count bounds both queues.
        let (handled, to_commit) = unbounded_channel();
        let (published, to_acknowledge) = unbounded_channel();
        tokio::try_join!(
            self.verify(handled),
            self.commit_and_publish(to_commit, published),
            self.acknowledge(to_acknowledge)
        )?;
        Ok(())
    }

    async fn verify(&self, handled: UnboundedSender<Handled>) -> Result<(), Interruption> {
        let mut deliveries = self.consumer.clone().ready_chunks(MAX_BATCH);
        // Dropping the set ends its work, which is right: without the channel it could not be acknowledged.
        let mut slow = JoinSet::new();
        let (mut draining, mut ended) = (false, false);
        while !ended || !slow.is_empty() {
            tokio::select! {
                () = self.worker.stop.requested(), if !draining => {
                    draining = true;
                    self.channel.basic_cancel(self.consumer.tag(), Default::default()).await?;
                }
                Some(finished) = slow.join_next() => {
                    let _ = handled.send(finished.map_err(|error| crate::engine::Outage(error.to_string()))?);
                }
                batch = deliveries.next(), if !ended => match batch {
                    Some(batch) => triage::sort(&self.worker, self.lane, batch.into_iter().collect::<Result<_, _>>()?, &handled, &mut slow).await?,
                    None if draining => ended = true,
                    None => return Err(broker::Error(format!("the consumer of lane {} was cancelled", self.lane)).into()),
                },
            }
        }
        Ok(())
    }

    async fn commit_and_publish(
        &self,
        mut ready: UnboundedReceiver<Handled>,
        published: UnboundedSender<Published>,
    ) -> Result<(), Interruption> {
        let settings = &self.worker.broker;
        let mut batch = Vec::new();
        while ready.recv_many(&mut batch, MAX_BATCH).await > 0 {
            let (mut answered, mut records, mut moved) = (Vec::new(), Vec::new(), Vec::new());
            for Handled { arrival, fate } in batch.drain(..) {
                match fate {
                    Fate::Verdict(record) => {
                        answered.push(arrival);
                        records.push(*record);
                    }
                    Fate::Move { lane, first_outage } => moved.push((arrival.delivery, lane, first_outage)),
                }
            }
            let committing: Vec<Trace> = answered.iter().map(|arrival| arrival.trace.child("commit")).collect();
            let stored = self.commit(&mut records).await?;
            drop(committing);
            let (mut outgoing, mut done, mut dead, mut timed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for ((record, mut arrival), stored) in records.iter().zip(answered).zip(stored) {
                if !stored {
                    metrics::retried("dead");
                    dead.push(arrival.delivery.delivery_tag);
                    continue;
                }
                let publishing = self.prepare(record, &mut arrival).await;
                outgoing.push(Outgoing::verdict(settings, record, &arrival.attributes));
                done.push(arrival.delivery.delivery_tag);
                timed.push((arrival.received, [publishing, arrival.trace]));
            }
            for (delivery, lane, first_outage) in &moved {
                outgoing.push(match first_outage {
                    Some(since) => Outgoing::to_delay(settings, *lane, delivery, *since),
                    None => Outgoing::to_lane(settings, *lane, delivery),
                });
                done.push(delivery.delivery_tag);
            }
            let _ = published.send(Published { sent: self.publisher.send(outgoing).await?, done, dead, timed });
        }
        Ok(())
    }

    /// All that comes between the commit and the publish. Gives the span of the publish.
    async fn prepare(&self, record: &Record, arrival: &mut Arrival) -> Trace {
        tracing::debug!(record = record.id, verdict = record.signature.kind(), "recorded");
        if record.is_new() {
            metrics::recorded(record);
        }
        arrival.trace.verdict(record);
        self.worker.engine.write_back(record).await;
        let (settings, publishing) = (&self.worker.broker, arrival.trace.publishing());
        arrival.attributes.extend(publishing.traceparent().map(|parent| ("traceparent".into(), parent)));
        if let Some(queue) = arrival.delivery.properties.reply_to().as_ref().filter(|it| !settings.owns(it.as_str())) {
            self.publisher.reply(queue.clone(), Outgoing::verdict(settings, record, &arrival.attributes)).await;
        }
        publishing
    }

    /// Whether each record is now in the store.
    async fn commit(&self, records: &mut [Record]) -> Result<Vec<bool>, Interruption> {
        if records.is_empty() || self.commit_patiently(records).await? {
            return Ok(vec![true; records.len()]);
        }
        let mut stored = Vec::new();
        for record in records {
            stored.push(self.commit_patiently(std::slice::from_mut(record)).await?);
        }
        Ok(stored)
    }

    /// Waits out an outage. False if the store refuses these records for good.
    async fn commit_patiently(&self, records: &mut [Record]) -> Result<bool, Interruption> {
        let (mut backoff, mut waiting) = (Backoff::default(), None);
        loop {
            match self.worker.store.commit(records).await {
                Ok(()) => return Ok(true),
                Err(error @ store::Error::Refused(_)) => {
                    tracing::error!(%error, records = records.len(), "not stored");
                    return Ok(false);
                }
                Err(error) => {
                    tracing::warn!(%error, "waiting for the store");
                    metrics::retried("store");
                    waiting.get_or_insert_with(|| self.worker.health.waiting_for_store(self.lane.name()));
                    if !backoff.wait(&self.worker.stop).await {
                        return Err(error.into());
                    }
                }
            }
        }
    }

    async fn acknowledge(&self, mut published: UnboundedReceiver<Published>) -> Result<(), Interruption> {
        let mut acks = Acks::default();
        while let Some(Published { sent, done, dead, timed }) = published.recv().await {
            for tag in dead {
                acks.bury(&self.channel, tag).await?;
            }
            acks.acknowledge(&self.channel, done, &sent.confirmed().await?).await?;
            timed.into_iter().for_each(|(received, _)| metrics::processed(self.lane.name(), received.elapsed()));
        }
        Ok(())
    }
}
