//! One lane: verify, commit, publish, acknowledge, in that order.
//!
//! The unacknowledged delivery is the outbox. After a crash at any point it comes back, and the
//! stored verdict is published again. The three stages overlap, and each takes all that is ready.

use super::acks::Acks;
use super::triage::{self, Fate, Handled};
use super::{Backoff, Interruption, Worker};
use crate::broker::{self, Lane, Outgoing, Publisher, Sent};
use crate::event::Record;
use crate::store;
use futures_util::StreamExt;
use lapin::{Channel, Connection, Consumer};
use std::sync::Arc;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

const MAX_BATCH: usize = 512;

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
            for Handled { delivery, fate } in batch.drain(..) {
                match fate {
                    Fate::Verdict { record, attributes } => {
                        answered.push((delivery, attributes));
                        records.push(*record);
                    }
                    Fate::Move { lane, first_outage } => moved.push((delivery, lane, first_outage)),
                }
            }
            let stored = self.commit(&mut records).await?;
            let (mut outgoing, mut done, mut dead) = (Vec::new(), Vec::new(), Vec::new());
            for ((record, (delivery, attributes)), stored) in records.iter().zip(&answered).zip(stored) {
                if !stored {
                    dead.push(delivery.delivery_tag);
                    continue;
                }
                tracing::debug!(record = record.id, verdict = record.signature.kind(), "recorded");
                self.worker.engine.write_back(record).await;
                outgoing.push(Outgoing::verdict(settings, record, attributes));
                done.push(delivery.delivery_tag);
                if let Some(queue) =
                    delivery.properties.reply_to().as_ref().filter(|queue| !settings.owns(queue.as_str()))
                {
                    self.publisher.reply(queue.clone(), Outgoing::verdict(settings, record, attributes)).await;
                }
            }
            for (delivery, lane, first_outage) in &moved {
                outgoing.push(match first_outage {
                    Some(since) => Outgoing::to_delay(settings, *lane, delivery, *since),
                    None => Outgoing::to_lane(settings, *lane, delivery),
                });
                done.push(delivery.delivery_tag);
            }
            let _ = published.send(Published { sent: self.publisher.send(outgoing).await?, done, dead });
        }
        Ok(())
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
        let mut backoff = Backoff::default();
        loop {
            match self.worker.store.commit(records).await {
                Ok(()) => return Ok(true),
                Err(error @ store::Error::Refused(_)) => {
                    tracing::error!(%error, records = records.len(), "not stored");
                    return Ok(false);
                }
                Err(error) => {
                    tracing::warn!(%error, "waiting for the store");
                    if !backoff.wait(&self.worker.stop).await {
                        return Err(error.into());
                    }
                }
            }
        }
    }

    async fn acknowledge(&self, mut published: UnboundedReceiver<Published>) -> Result<(), Interruption> {
        let mut acks = Acks::default();
        while let Some(Published { sent, done, dead }) = published.recv().await {
            for tag in dead {
                acks.bury(&self.channel, tag).await?;
            }
            acks.acknowledge(&self.channel, done, &sent.confirmed().await?).await?;
        }
        Ok(())
    }
}
