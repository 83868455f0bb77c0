//! Verdicts by hour and signature. Counting a month takes too long for a page, so it is done ahead.

use crate::event::record::Signature;
use crate::store::{self, Store};
use chrono::{DateTime, TimeDelta, Utc};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

pub const DAYS_KEPT: i64 = 31;
const STEP: Duration = Duration::from_secs(2);
/// A record that commits later than this is missed until the next recount.
const SETTLES: Duration = Duration::from_secs(5);
const STEPS_BETWEEN_RECOUNTS: usize = 1800;

pub type ByHour = HashMap<(i64, Signature), u64>;

#[derive(Clone)]
struct Settled {
    counts: ByHour,
    until: DateTime<Utc>,
}

pub struct Counts {
    store: Store,
    settled: watch::Receiver<Option<Arc<Settled>>>,
}

impl Settled {
    fn empty() -> Self {
        Self { counts: ByHour::new(), until: Utc::now() - TimeDelta::days(DAYS_KEPT) }
    }

    async fn extended(&self, store: &Store, until: DateTime<Utc>) -> Result<Self, store::Error> {
        let mut counts = self.counts.clone();
        for (hour, signature, count) in store.count_by_hour(self.until..until).await? {
            *counts.entry((hour, signature)).or_default() += count;
        }
        Ok(Self { counts, until })
    }
}

impl Counts {
    pub fn start(store: Store) -> Self {
        let (publish, settled) = watch::channel(None);
        let counts = Self { store: store.clone(), settled };
        tokio::spawn(async move {
            loop {
                let mut last = Arc::new(Settled::empty());
                for _ in 0..STEPS_BETWEEN_RECOUNTS {
                    // A page that finds the store down says so itself.
                    if let Ok(next) = last.extended(&store, Utc::now() - SETTLES).await {
                        last = Arc::new(next);
                        publish.send_replace(Some(last.clone()));
                    }
                    tokio::time::sleep(STEP).await;
                }
            }
        });
        counts
    }

    pub(super) async fn now(&self) -> Result<ByHour, store::Error> {
        let mut watching = self.settled.clone();
        let first = tokio::time::timeout(Duration::from_secs(20), watching.wait_for(Option::is_some)).await;
        let settled = first.ok().and_then(|it| it.ok()?.clone());
        let settled = settled.ok_or_else(|| store::Error::Outage("the records are still being counted".into()))?;
        Ok(settled.extended(&self.store, Utc::now()).await?.counts)
    }
}
