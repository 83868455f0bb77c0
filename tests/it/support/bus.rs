//! An outside client of the broker, which hears every verdict.

use super::{App, service};
use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, Consumer};
use serde_json::Value;
use std::time::Duration;

pub struct Bus {
    prefix: String,
    pub connection: Connection,
    pub channel: Channel,
    verdicts: Consumer,
}

pub fn headers(entries: &[(&str, &str)]) -> BasicProperties {
    let mut table = FieldTable::default();
    for (key, value) in entries {
        table.insert((*key).into(), AMQPValue::LongString((*value).into()));
    }
    BasicProperties::default().with_headers(table)
}

pub fn body(delivery: &Delivery) -> Value {
    serde_json::from_slice(&delivery.data).unwrap()
}

pub async fn next(consumer: &mut Consumer) -> Delivery {
    tokio::time::timeout(Duration::from_secs(120), consumer.next()).await.expect("no message came").unwrap().unwrap()
}

/// A private queue, and its consumer.
pub async fn listen(channel: &Channel) -> Consumer {
    let private = QueueDeclareOptions { exclusive: true, ..Default::default() };
    let queue = channel.queue_declare("".into(), private, Default::default()).await.unwrap();
    let no_ack = BasicConsumeOptions { no_ack: true, ..Default::default() };
    channel.basic_consume(queue.name().clone(), "".into(), no_ack, Default::default()).await.unwrap()
}

impl Bus {
    pub async fn new(app: &App) -> Self {
        // Any broker command declares the topology.
        let declared = app.run(&["dead", "list"]);
        assert_eq!(declared.status, 0, "{declared:?}");
        let connection = Connection::connect(&service("UMPIRED_BROKER__URL"), Default::default()).await.unwrap();
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        let verdicts = listen(&channel).await;
        let exchange = format!("{}.verdicts", app.name).into();
        channel
            .queue_bind(verdicts.queue(), exchange, "#".into(), Default::default(), Default::default())
            .await
            .unwrap();
        Self { prefix: app.name.clone(), connection, channel, verdicts }
    }

    pub async fn publish_to(&self, exchange: &str, key: &str, body: &[u8], properties: BasicProperties) {
        let properties = properties.with_delivery_mode(2);
        let sent = self.channel.basic_publish(exchange.into(), key.into(), Default::default(), body, properties);
        assert!(sent.await.unwrap().await.unwrap().is_ack());
    }

    pub async fn publish(&self, key: &str, body: impl ToString, properties: BasicProperties) {
        self.publish_to(&format!("{}.tasks", self.prefix), key, body.to_string().as_bytes(), properties).await;
    }

    pub async fn send(&self, event: &Value) {
        self.publish(event["type"].as_str().unwrap(), event, BasicProperties::default()).await;
    }

    pub async fn delivery(&mut self) -> Delivery {
        next(&mut self.verdicts).await
    }

    pub async fn verdict(&mut self) -> Value {
        body(&self.delivery().await)
    }

    pub async fn is_silent(&mut self) -> bool {
        tokio::time::timeout(Duration::from_millis(700), self.verdicts.next()).await.is_err()
    }

    /// Waiting events and consumers.
    pub async fn queue(&self, suffix: &str) -> (u32, u32) {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let channel = self.connection.create_channel().await.unwrap();
        let queue =
            channel.queue_declare(format!("{}.{suffix}", self.prefix).into(), passive, Default::default()).await;
        queue.map_or((0, 0), |queue| (queue.message_count(), queue.consumer_count()))
    }

    /// Takes the event at the head of a queue and gives it back, as a crashing worker would.
    pub async fn bounce(&self, suffix: &str, requeue: bool) {
        let queue = format!("{}.{suffix}", self.prefix);
        super::eventually("the queue has an event", async || {
            let Some(got) = self.channel.basic_get(queue.as_str().into(), Default::default()).await.unwrap() else {
                return false;
            };
            got.delivery.acker.reject(lapin::options::BasicRejectOptions { requeue }).await.unwrap()
        })
        .await;
    }
}
