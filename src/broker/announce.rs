//! Publishes an override, from a process that holds no connection.

use super::{Error, Outgoing, Publisher, Settings};
use crate::event::Record;
use std::collections::BTreeMap;
use std::time::Duration;

impl Settings {
    /// False where the task never came through a broker and none answers: then nobody waits for its verdict.
    pub async fn announce(&self, record: &Record, retry_delay: Duration) -> Result<bool, Error> {
        let is_awaited = record.read_context().is_ok_and(|context| context.transport.is_from_a_queue());
        match self.publish_verdict(record, retry_delay).await {
            Ok(()) => Ok(true),
            Err(_) if !is_awaited => Ok(false),
            Err(Error(cause)) => Err(Error(format!("{cause}. The override is recorded; repeat it to publish it"))),
        }
    }

    async fn publish_verdict(&self, record: &Record, retry_delay: Duration) -> Result<(), Error> {
        let event = record.read_verdict().map_err(|error| Error(error.to_string()))?;
        let carried = [
            ("correlationid", event.correlationid),
            ("traceparent", event.traceparent),
            ("tracestate", event.tracestate),
        ];
        let attributes: BTreeMap<_, _> =
            carried.into_iter().filter_map(|(name, it)| Some((name.to_owned(), it?))).collect();
        let connection = self.connect("override").await?;
        let published = async {
            self.declare(&connection, retry_delay).await?;
            let verdict = Outgoing::verdict(self, record, &attributes);
            Publisher::open(&connection).await?.send(vec![verdict]).await?.confirmed().await.map(drop)
        }
        .await;
        super::close(&connection).await;
        published
    }
}
