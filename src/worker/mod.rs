//! The worker: keeps its lanes running through outages, and drains on request. It holds no state.

mod acks;
pub mod isolate;
mod lane;
mod triage;

use crate::broker::{self, Lane, Publisher};
use crate::engine::Engine;
use crate::event::Verifier;
use crate::store::{self, Store};
use crate::telemetry::{Health, metrics};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// How many events of each lane one worker takes at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lanes {
    intake: NonZeroU16,
    dispatch: NonZeroU16,
    acceptance: NonZeroU16,
    bundle: NonZeroU16,
    grounding: NonZeroU16,
    contract: NonZeroU16,
}

impl Lanes {
    pub fn width(&self, lane: Lane) -> u16 {
        let width = match lane {
            Lane::Intake => self.intake,
            Lane::Of(Verifier::Dispatch) => self.dispatch,
            Lane::Of(Verifier::Acceptance) => self.acceptance,
            Lane::Of(Verifier::Bundle) => self.bundle,
            Lane::Of(Verifier::Grounding) => self.grounding,
            Lane::Of(Verifier::Contract) => self.contract,
        };
        width.get()
    }
}

pub struct Worker {
    pub engine: Arc<Engine>,
    pub store: Store,
    pub broker: broker::Settings,
    pub widths: Lanes,
    pub stop: Stop,
    pub health: Arc<Health>,
}

/// Turns true when the process is asked to finish what it holds and leave.
#[derive(Clone)]
pub struct Stop(pub watch::Receiver<bool>);

impl Stop {
    pub fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn requested(&self) {
        let _ = self.0.clone().wait_for(|stop| *stop).await;
    }
}

#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error(transparent)]
    Broker(#[from] broker::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Engine(#[from] crate::engine::Outage),
}

impl From<lapin::Error> for Interruption {
    fn from(error: lapin::Error) -> Self {
        Self::Broker(error.into())
    }
}

/// Doubles from a tenth of a second to five.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// False if a stop was requested instead.
    pub async fn wait(&mut self, stop: &Stop) -> bool {
        let pause = Duration::from_millis(100 << self.0.min(6)).min(Duration::from_secs(5));
        self.0 += 1;
        tokio::time::timeout(pause, stop.requested()).await.is_err()
    }
}

/// Waits for the store to come up. `None` if a stop was requested first.
pub async fn open_store(settings: &store::Settings, stop: &Stop) -> Result<Option<Store>, store::Error> {
    let mut backoff = Backoff::default();
    loop {
        let opened = tokio::select! {
            opened = Store::open(settings) => opened,
            () = stop.requested() => return Ok(None),
        };
        match opened {
            Err(error @ store::Error::Outage(_)) => tracing::warn!(%error, "waiting for the store"),
            other => return other.map(Some),
        }
        backoff.wait(stop).await;
    }
}

impl Worker {
    pub async fn run(self: Arc<Self>, lanes: &[Lane]) {
        let mut backoff = Backoff::default();
        loop {
            let started = Instant::now();
            match self.session(lanes).await {
                Ok(()) => break,
                Err(error) => tracing::warn!(%error, "reconnecting; the broker keeps what was not acknowledged"),
            }
            metrics::retried("broker");
            if started.elapsed() > Duration::from_secs(30) {
                backoff = Backoff::default();
            }
            if !backoff.wait(&self.stop).await {
                break;
            }
        }
        tracing::info!("stopped");
    }

    /// One pair of connections, until it breaks or the lanes have drained.
    async fn session(self: &Arc<Self>, lanes: &[Lane]) -> Result<(), Interruption> {
        // A connection that is blocked from publishing would stall its acknowledgements too.
        let connecting = async { tokio::try_join!(self.broker.connect("consumer"), self.broker.connect("publisher")) };
        let (consuming, publishing) = tokio::select! {
            connections = connecting => connections?,
            () = self.stop.requested() => return Ok(()),
        };
        let result = async {
            self.broker.declare(&consuming, self.engine.settings.retry.delay).await?;
            let mut running = Vec::new();
            for lane in lanes {
                running.push(
                    lane::open(self.clone(), *lane, &consuming, Publisher::open(&publishing).await?).await?.run(),
                );
            }
            tracing::info!(lanes = lanes.iter().map(|lane| lane.name()).collect::<Vec<_>>().join(","), "consuming");
            let _consuming = self.health.consuming();
            try_join_all(running).await.map(drop)
        }
        .await;
        tokio::join!(broker::close(&consuming), broker::close(&publishing));
        result
    }
}
