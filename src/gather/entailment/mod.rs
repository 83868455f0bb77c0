//! The local entailment model: fetched on first need, and run in this process on the CPU.

mod attention;
mod deberta;
mod hub;
mod linear;

use super::{Failure, blocking};
use crate::event::evidence::Entailment;
pub use deberta::Model;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tokio::sync::{Mutex, OnceCell};

/// Pairs for each turn at the model, so that a long answer does not keep a short one waiting.
const PAIRS_A_TURN: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    /// A repository on the model hub, or a folder.
    pub model: String,
    pub revision: Option<String>,
}

pub struct Entailer {
    settings: Settings,
    model: OnceCell<Arc<Model>>,
    /// One batch already uses every core.
    turn: Mutex<()>,
}

impl Entailer {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), model: OnceCell::new(), turn: Mutex::new(()) }
    }

    pub async fn model(&self) -> Result<&Arc<Model>, Failure> {
        let load = async || {
            let folder = hub::folder(&self.settings).await?;
            let unusable = |cause: anyhow::Error| {
                Failure::Outage(format!("the entailment model cannot be loaded: {cause:#}; check entailment.model"))
            };
            blocking(move || Model::load(&folder).map(Arc::new).map_err(unusable)).await
        };
        self.model.get_or_try_init(load).await
    }

    /// For each premise and hypothesis.
    pub async fn score(&self, pairs: &[(String, String)]) -> Result<Vec<Entailment>, Failure> {
        let mut scores = Vec::new();
        for pairs in pairs.chunks(PAIRS_A_TURN) {
            let (model, pairs) = (self.model().await?.clone(), pairs.to_vec());
            let _turn = self.turn.lock().await;
            scores.extend(
                blocking(move || {
                    model
                        .score(&pairs)
                        .map_err(|error| Failure::Outage(format!("the entailment model failed: {error}")))
                })
                .await?,
            );
        }
        Ok(scores)
    }
}
