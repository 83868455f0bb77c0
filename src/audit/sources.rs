//! Replays stored records, a page at a time, so that memory does not grow with history.

use super::replay::{Replayed, Replayer};
use super::{blobs_of, next_page, runs};
use crate::engine::off_thread;
use crate::event::Record;
use crate::store::{Filter, Position, Store};
use futures_util::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;
use std::sync::Arc;

pub type Sink<'a> = &'a mut dyn FnMut(Replayed) -> anyhow::Result<()>;

pub struct History {
    pub replayer: Arc<Replayer>,
    pub store: Store,
    pub filter: Filter,
    pub rerun: bool,
}

impl History {
    pub async fn from_store(&self, sink: Sink<'_>) -> anyhow::Result<()> {
        let mut page = self.store.scan(&self.filter, &Position::default(), next_page([])).await?;
        while let Some(last) = page.last().map(Position::of) {
            let reading = self.store.scan(&self.filter, &last, next_page(&page));
            page.retain(|record| record.revision == 1 && self.filter.admits(&record.signature));
            let (next, replayed) = tokio::join!(reading, self.replay(page));
            replayed?.into_iter().try_for_each(&mut *sink)?;
            page = next?;
        }
        Ok(())
    }

    pub(super) async fn replay(&self, records: Vec<Record>) -> anyhow::Result<Vec<Replayed>> {
        let mut replayed = Vec::with_capacity(records.len());
        for run in off_thread(|| runs(records)).await? {
            let blobs = blobs_of(&self.store, &run).await?;
            if self.rerun {
                let reruns = stream::iter(run).map(|opened| self.replayer.rerun(opened, &blobs));
                replayed.extend(reruns.buffered(rayon::current_num_threads()).try_collect::<Vec<_>>().await?);
            } else {
                let replayer = self.replayer.clone();
                let all = move || run.into_par_iter().map(|it| replayer.replay(it, &blobs)).collect::<Vec<_>>();
                replayed.extend(off_thread(all).await?);
            }
        }
        Ok(replayed)
    }
}
