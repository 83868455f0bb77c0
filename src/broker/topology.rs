//! The exchanges and queues, and their names.
//!
//! ```text
//! tasks ─#─► lanes ─#.<verifier>─► tasks.<verifier>       verdicts ─#─► audit
//!   └─#─► audit └─ no match ─► intake ─► tasks.intake     delay ─► tasks.delay ─ expiry ─► lanes
//! ```

use super::{Error, Settings, Source};
use crate::event::Verifier;
use lapin::message::Delivery;
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{Channel, Connection, ExchangeKind};
use std::fmt;
use std::time::Duration;

/// Far above what crashes and reconnections add, since the worker isolates an event after a few returns.
const LANE_DELIVERY_LIMIT: i64 = 1000;
/// RabbitMQ 4 drops after 20 deliveries by default, and 3.10 takes -1 to mean "at once".
const NEVER_DROP: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Intake,
    Of(Verifier),
}

impl Lane {
    pub fn all() -> impl Iterator<Item = Self> {
        Verifier::ALL.into_iter().map(Self::Of).chain([Self::Intake])
    }

    pub fn verifier(self) -> Option<Verifier> {
        if let Self::Of(verifier) = self { Some(verifier) } else { None }
    }

    pub fn name(self) -> &'static str {
        self.verifier().map_or("intake", Verifier::name)
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Settings {
    pub fn name(&self, suffix: &str) -> ShortString {
        format!("{}.{suffix}", self.prefix).into()
    }

    pub fn queue(&self, lane: Lane) -> ShortString {
        self.name(&format!("tasks.{lane}"))
    }

    /// A verdict sent to one of these by `reply_to` would be taken for a task.
    pub fn owns(&self, queue: &str) -> bool {
        let suffix = queue.strip_prefix(&self.prefix).unwrap_or_default();
        suffix.starts_with(".tasks.") || matches!(suffix, ".audit" | ".dead")
    }

    /// Safe to repeat, and to run beside other workers.
    pub async fn declare(&self, connection: &Connection, retry_delay: Duration) -> Result<(), Error> {
        let mut topology = Declarer { connection, channel: connection.create_channel().await? };
        let [tasks, verdicts, lanes, intake, delay, dead, audit, waiting] =
            ["tasks", "verdicts", "lanes", "intake", "delay", "dead", "audit", "tasks.delay"]
                .map(|suffix| self.name(suffix));
        for exchange in [&intake, &delay, &dead] {
            topology.exchange(exchange, ExchangeKind::Fanout, table([])).await?;
        }
        // The audit stream matches every key on `tasks`, so the fallback to intake needs an exchange of its own.
        topology.exchange(&lanes, ExchangeKind::Topic, table([("alternate-exchange", text(&intake))])).await?;
        topology.exchange(&verdicts, ExchangeKind::Topic, table([])).await?;

        let limit = |deliveries| ("x-delivery-limit", AMQPValue::LongLongInt(deliveries));
        topology.queue(&dead, table([("x-queue-type", text("quorum")), limit(NEVER_DROP)]), &dead, "").await?;
        let ttl = ("x-message-ttl", AMQPValue::LongLongInt(retry_delay.as_millis() as i64));
        topology.queue(&waiting, dead_lettering(&lanes, ttl), &delay, "").await?;
        let size = ("x-max-length-bytes", AMQPValue::LongLongInt(self.audit_max_bytes));
        topology.queue(&audit, table([("x-queue-type", text("stream")), size]), &verdicts, "#").await?;
        for lane in Lane::all() {
            let (exchange, key) =
                if lane == Lane::Intake { (&intake, String::new()) } else { (&lanes, format!("#.{lane}")) };
            topology
                .queue(&self.queue(lane), dead_lettering(&dead, limit(LANE_DELIVERY_LIMIT)), exchange, &key)
                .await?;
        }

        // Last, so that an event which a producer can publish already has a queue to go to.
        topology.exchange(&tasks, ExchangeKind::Topic, table([])).await?;
        topology.channel.exchange_bind(lanes, tasks.clone(), "#".into(), Default::default(), table([])).await?;
        topology.bind(&audit, &tasks, "#").await?;
        for source in &self.sources {
            let exchange = source.exchange.as_str().into();
            topology.exchange_unless_present(&exchange).await?;
            for queue in [&self.queue(Lane::Of(source.verifier)), &audit] {
                topology.bind(queue, &exchange, &source.routing_key).await?;
            }
        }
        Ok(topology.channel.close(200, "declared".into()).await?)
    }

    /// The verifier that one of the user's own exchanges is bound to.
    pub fn source_of(&self, delivery: &Delivery) -> Option<Verifier> {
        let key: Vec<&str> = delivery.routing_key.as_str().split('.').collect();
        let is_bound = |source: &&Source| source.exchange == delivery.exchange.as_str();
        let by_key = self
            .sources
            .iter()
            .filter(is_bound)
            .find(|it| is_topic(&it.routing_key.split('.').collect::<Vec<_>>(), &key));
        by_key.or_else(|| self.sources.iter().find(is_bound)).map(|source| source.verifier)
    }

    pub async fn depth(&self, channel: &Channel, queue: ShortString) -> Result<Depth, Error> {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let queue = channel.queue_declare(queue, passive, table([])).await?;
        Ok(Depth { waiting: queue.message_count(), consumers: queue.consumer_count() })
    }
}

pub struct Depth {
    /// Not counting those that a worker holds.
    pub waiting: u32,
    pub consumers: u32,
}

fn is_topic(pattern: &[&str], key: &[&str]) -> bool {
    match (pattern, key) {
        (["#", rest @ ..], _) => (0..=key.len()).any(|skipped| is_topic(rest, &key[skipped..])),
        ([word, rest @ ..], [first, others @ ..]) => (*word == "*" || word == first) && is_topic(rest, others),
        _ => pattern.is_empty() && key.is_empty(),
    }
}

struct Declarer<'a> {
    connection: &'a Connection,
    channel: Channel,
}

impl Declarer<'_> {
    async fn exchange(&mut self, name: &ShortString, kind: ExchangeKind, arguments: FieldTable) -> Result<(), Error> {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        let declared = self.channel.exchange_declare(name.clone(), kind, durable, arguments).await;
        self.accept_as_it_is(name, declared).await
    }

    async fn exchange_unless_present(&mut self, name: &ShortString) -> Result<(), Error> {
        let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
        if self.channel.exchange_declare(name.clone(), ExchangeKind::Topic, passive, table([])).await.is_ok() {
            return Ok(());
        }
        self.channel = self.connection.create_channel().await?;
        self.exchange(name, ExchangeKind::Topic, table([])).await
    }

    async fn queue(
        &mut self,
        name: &ShortString,
        arguments: FieldTable,
        exchange: &ShortString,
        key: &str,
    ) -> Result<(), Error> {
        let durable = QueueDeclareOptions { durable: true, ..Default::default() };
        let declared = self.channel.queue_declare(name.clone(), durable, arguments).await;
        self.accept_as_it_is(name, declared.map(drop)).await?;
        self.bind(name, exchange, key).await
    }

    async fn bind(&self, queue: &ShortString, exchange: &ShortString, key: &str) -> Result<(), Error> {
        Ok(self.channel.queue_bind(queue.clone(), exchange.clone(), key.into(), Default::default(), table([])).await?)
    }

    async fn accept_as_it_is(&mut self, name: &ShortString, declared: lapin::Result<()>) -> Result<(), Error> {
        match declared {
            Err(error) if error.to_string().contains("inequivalent arg") => {
                tracing::warn!(%name, %error, "exists with other arguments, and is used as it is");
                self.channel = self.connection.create_channel().await?;
                Ok(())
            }
            other => Ok(other?),
        }
    }
}

/// Dead-lettering loses nothing only with both the strategy and the overflow setting.
fn dead_lettering(exchange: &ShortString, cause: (&str, AMQPValue)) -> FieldTable {
    table([
        ("x-queue-type", text("quorum")),
        ("x-dead-letter-exchange", text(exchange)),
        ("x-dead-letter-strategy", text("at-least-once")),
        ("x-overflow", text("reject-publish")),
        cause,
    ])
}

pub(super) fn text(value: &(impl ToString + ?Sized)) -> AMQPValue {
    AMQPValue::LongString(value.to_string().into())
}

pub(super) fn table<const N: usize>(entries: [(&str, AMQPValue); N]) -> FieldTable {
    let mut table = FieldTable::default();
    for (key, value) in entries {
        table.insert(key.into(), value);
    }
    table
}
