//! Reads the audit stream.

use super::topology::table;
use super::{Error, Outgoing, Publisher, Settings, headers};
use chrono::{DateTime, Utc};
use futures_util::StreamExt;
use futures_util::stream::ReadyChunks;
use lapin::message::Delivery;
use lapin::options::BasicAckOptions;
use lapin::types::AMQPValue;
use lapin::{BasicProperties, Channel, Connection, Consumer};
use std::time::Duration;

/// A stream never says that it has no more, so a reader appends one of these and reads up to it.
const BOOKMARK: &str = "umpired.bookmark";
const PREFETCH: u16 = 4096;
const STALL: Duration = Duration::from_secs(60);

pub struct Entry {
    pub offset: i64,
    pub delivery: Delivery,
}

pub struct Stream<'a> {
    settings: &'a Settings,
    connection: &'a Connection,
    /// The offset of our bookmark.
    pub end: i64,
}

pub struct Reader {
    channel: Channel,
    deliveries: ReadyChunks<Consumer>,
    next: i64,
    end: i64,
}

impl<'a> Stream<'a> {
    pub async fn open(settings: &'a Settings, connection: &'a Connection) -> Result<Self, Error> {
        let mut stream = Self { settings, connection, end: i64::MAX };
        let mut tail = stream.reader(AMQPValue::LongString("last".into()), 0).await?;
        let id = uuid::Uuid::new_v4().to_string();
        let properties = BasicProperties::default().with_type(BOOKMARK.into()).with_message_id(id.as_str().into());
        let bookmark = Outgoing { exchange: "".into(), routing_key: settings.name("audit"), body: &[], properties };
        Publisher::open(connection).await?.send(vec![bookmark]).await?.confirmed().await?;
        let is_ours =
            |entry: &Entry| entry.delivery.properties.message_id().as_ref().is_some_and(|it| it.as_str() == id);
        while stream.end == i64::MAX {
            stream.end = tail.receive().await?.into_iter().find(is_ours).map_or(i64::MAX, |entry| entry.offset);
        }
        tail.close().await;
        Ok(stream)
    }

    /// The offset of the first entry that arrived at this time or later, to the second.
    pub async fn offset_at(&self, time: DateTime<Utc>) -> Result<i64, Error> {
        // After the last entry, the broker would wait for the next.
        if time >= Utc::now() - Duration::from_secs(2) {
            return Ok(self.end);
        }
        let mut reader = self.reader(AMQPValue::Timestamp(time.timestamp().max(0) as u64), 0).await?;
        let first = tokio::time::timeout(Duration::from_secs(10), reader.receive()).await.ok().transpose()?;
        reader.close().await;
        Ok(first.and_then(|entries| entries.first().map(|entry| entry.offset)).unwrap_or(self.end).min(self.end))
    }

    pub async fn read(&self, offsets: std::ops::Range<i64>) -> Result<Reader, Error> {
        let reader = self.reader(AMQPValue::LongLongInt(offsets.start), offsets.start).await?;
        Ok(Reader { end: offsets.end.min(self.end), ..reader })
    }

    async fn reader(&self, from: AMQPValue, next: i64) -> Result<Reader, Error> {
        let channel = self.connection.create_channel().await?;
        channel.basic_qos(PREFETCH, Default::default()).await?;
        let (queue, arguments) = (self.settings.name("audit"), table([("x-stream-offset", from)]));
        let consumer = channel.basic_consume(queue, "".into(), Default::default(), arguments).await?;
        Ok(Reader { channel, deliveries: consumer.ready_chunks(usize::from(PREFETCH) / 2), next, end: self.end })
    }
}

impl Reader {
    /// The next events, or `None` at the end.
    pub async fn page(&mut self) -> Result<Option<Vec<Entry>>, Error> {
        if self.next >= self.end {
            return Ok(None);
        }
        let is_bookmark = |delivery: &Delivery| {
            delivery.exchange.as_str().is_empty()
                && delivery.properties.kind().as_ref().is_some_and(|kind| kind.as_str() == BOOKMARK)
        };
        let mut entries = self.receive().await?;
        entries.retain(|entry| entry.offset < self.end && !is_bookmark(&entry.delivery));
        Ok(Some(entries))
    }

    async fn receive(&mut self) -> Result<Vec<Entry>, Error> {
        let received = tokio::time::timeout(STALL, self.deliveries.next()).await.ok().flatten();
        let mut entries = Vec::new();
        for delivery in received.ok_or_else(|| Error("the audit stream stopped delivering".into()))? {
            let delivery = delivery?;
            let offset = headers::number(&delivery.properties, "x-stream-offset");
            entries
                .push(Entry { offset: offset.ok_or_else(|| Error("the audit queue is no stream".into()))?, delivery });
        }
        if let Some(last) = entries.last() {
            self.next = last.offset + 1;
            // On a stream this removes nothing: it only asks for more.
            self.channel.basic_ack(last.delivery.delivery_tag, BasicAckOptions { multiple: true }).await?;
        }
        Ok(entries)
    }

    pub async fn close(self) {
        let _ = self.channel.close(200, "read".into()).await;
    }
}
