//! Publishes with pipelined confirms.

use super::topology::{table, text};
use super::{Error, Lane, Settings, headers};
use crate::event::Record;
use chrono::{DateTime, Utc};
use futures_util::future::try_join_all;
use lapin::message::Delivery;
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionStatus, PublisherConfirm};
use std::collections::BTreeMap;
use std::time::Duration;

const CONFIRM_TIMEOUT: Duration = Duration::from_secs(30);
const CLOUD_EVENT: &str = "application/cloudevents+json";

pub struct Outgoing<'a> {
    pub exchange: ShortString,
    pub routing_key: ShortString,
    pub body: &'a [u8],
    pub properties: BasicProperties,
}

impl<'a> Outgoing<'a> {
    /// `attributes` are those of the delivery being answered, which for a repeat may differ from the record's.
    pub fn verdict(settings: &Settings, record: &'a Record, attributes: &BTreeMap<String, String>) -> Self {
        let signature = &record.signature;
        let mut headers =
            table([("verifier", text(signature.verifier())), ("outcome", text(signature.outcome().name()))]);
        for name in ["traceparent", "tracestate"] {
            if let Some(value) = attributes.get(name) {
                headers.insert(name.into(), text(value));
            }
        }
        let mut properties = persistent()
            .with_content_type(CLOUD_EVENT.into())
            .with_message_id(record.id.as_str().into())
            .with_headers(headers);
        if let Some(correlation) = attributes.get("correlationid").and_then(|id| ShortString::try_new(id).ok()) {
            properties = properties.with_correlation_id(correlation);
        }
        Self {
            exchange: settings.name("verdicts"),
            routing_key: signature.kind().into(),
            body: &record.verdict,
            properties,
        }
    }

    pub fn task(settings: &Settings, lane: Lane, body: &'a [u8]) -> Self {
        let routing_key =
            lane.verifier().map_or("task.completed".to_owned(), |verifier| format!("task.completed.{verifier}"));
        let properties = persistent().with_timestamp(Utc::now().timestamp() as u64);
        Self { exchange: settings.name("tasks"), routing_key: routing_key.into(), body, properties }
    }

    /// Straight to the queue, so that the audit stream does not get a second copy.
    pub fn to_lane(settings: &Settings, lane: Lane, delivery: &'a Delivery) -> Self {
        let properties = headers::for_moving(delivery, None);
        Self { exchange: "".into(), routing_key: settings.queue(lane), body: &delivery.data, properties }
    }

    /// The delay queue hands it back to the lane that the routing key names.
    pub fn to_delay(settings: &Settings, lane: Lane, delivery: &'a Delivery, first_outage: DateTime<Utc>) -> Self {
        let properties = headers::for_moving(delivery, Some(first_outage));
        Self { exchange: settings.name("delay"), routing_key: lane.name().into(), body: &delivery.data, properties }
    }
}

fn persistent() -> BasicProperties {
    BasicProperties::default().with_delivery_mode(2)
}

pub struct Publisher {
    confirmed: Channel,
    best_effort: Channel,
    status: ConnectionStatus,
}

/// Messages on their way to the broker.
#[must_use]
pub struct Sent {
    confirms: Vec<PublisherConfirm>,
    status: ConnectionStatus,
}

/// Proof that the broker has the messages. Acknowledging a task takes one.
pub struct Confirmed(());

impl Publisher {
    pub async fn open(connection: &Connection) -> Result<Self, Error> {
        let confirmed = connection.create_channel().await?;
        confirmed.confirm_select(Default::default()).await?;
        Ok(Self { confirmed, best_effort: connection.create_channel().await?, status: connection.status().clone() })
    }

    pub async fn send(&self, messages: Vec<Outgoing<'_>>) -> Result<Sent, Error> {
        let options = BasicPublishOptions { mandatory: true, ..Default::default() };
        let mut sending = Vec::with_capacity(messages.len());
        for it in messages {
            sending.push(self.confirmed.basic_publish(it.exchange, it.routing_key, options, it.body, it.properties));
        }
        let confirms = unless_stalled(&self.status, try_join_all(sending)).await?;
        Ok(Sent { confirms, status: self.status.clone() })
    }

    /// A copy for a `reply_to` queue, which may be gone or full.
    pub async fn reply(&self, queue: ShortString, verdict: Outgoing<'_>) {
        let sending =
            self.best_effort.basic_publish("".into(), queue, Default::default(), verdict.body, verdict.properties);
        if let Err(error) = unless_stalled(&self.status, sending).await {
            tracing::warn!(%error, "a reply_to queue did not get its copy");
        }
    }
}

impl Sent {
    pub async fn confirmed(self) -> Result<Confirmed, Error> {
        let confirmations = unless_stalled(&self.status, async {
            let mut confirmations = Vec::with_capacity(self.confirms.len());
            for confirm in self.confirms {
                confirmations.push(confirm.await?);
            }
            Ok(confirmations)
        });
        // A message that came back unroutable is acknowledged too, so only a bare `Ack` is success.
        match confirmations.await?.iter().all(|confirmation| matches!(confirmation, Confirmation::Ack(None))) {
            true => Ok(Confirmed(())),
            false => Err(Error("a message was refused, or its queue is gone".into())),
        }
    }
}

/// Waits out a memory or disk alarm: reconnecting would only count against the events in hand.
async fn unless_stalled<T>(
    status: &ConnectionStatus,
    work: impl Future<Output = lapin::Result<T>>,
) -> Result<T, Error> {
    tokio::pin!(work);
    loop {
        match tokio::time::timeout(CONFIRM_TIMEOUT, &mut work).await {
            Ok(result) => return Ok(result?),
            Err(_) if status.blocked() && status.connected() => {
                tracing::warn!("the broker has blocked publishing; waiting")
            }
            Err(_) => return Err(Error(format!("no confirmation in {} s", CONFIRM_TIMEOUT.as_secs()))),
        }
    }
}
