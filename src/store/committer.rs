//! Group commit for callers that each have one record.

use super::{Error, Store};
use crate::event::Record;
use tokio::sync::{mpsc, oneshot};

const MAX_BATCH: usize = 256;

type Request = (Record, oneshot::Sender<Result<Record, Error>>);

pub struct Committer(mpsc::Sender<Request>);

impl Committer {
    pub fn start(store: Store) -> Self {
        let (requests, mut waiting) = mpsc::channel::<Request>(MAX_BATCH);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while waiting.recv_many(&mut batch, MAX_BATCH).await > 0 {
                let (mut records, callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let committed = store.commit(&mut records).await;
                for (record, caller) in records.into_iter().zip(callers) {
                    let _ = caller.send(committed.clone().map(|()| record));
                }
            }
        });
        Self(requests)
    }

    /// Gives the record that the store now holds, which is another's if that came first.
    pub async fn commit(&self, record: Record) -> Result<Record, Error> {
        let (caller, answer) = oneshot::channel();
        let _ = self.0.send((record, caller)).await;
        answer.await.unwrap_or_else(|_| Err(Error::Outage("the process is stopping".into())))
    }
}
