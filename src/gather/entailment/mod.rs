//! The local entailment models: each fetched on first need, and run in this process on the CPU.

mod attention;
mod deberta;
mod hub;
mod linear;

use super::{Failure, blocking};
use crate::event::evidence::{Entailment, is_english};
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
    pub multilingual_model: String,
    pub multilingual_revision: Option<String>,
}

/// A model as the configuration names it.
struct Checkpoint {
    key: &'static str,
    name: String,
    revision: Option<String>,
    loaded: OnceCell<Arc<Model>>,
}

impl Checkpoint {
    async fn model(&self) -> Result<Arc<Model>, Failure> {
        let load = async || {
            let (folder, key) = (hub::folder(self).await?, self.key);
            let unusable = move |cause: anyhow::Error| {
                Failure::Outage(format!("the entailment model cannot be loaded: {cause:#}; check {key}"))
            };
            blocking(move || Model::load(&folder).map(Arc::new).map_err(unusable)).await
        };
        self.loaded.get_or_try_init(load).await.cloned()
    }
}

pub struct Entailer {
    english: Checkpoint,
    /// `None` where one model is named for both.
    multilingual: Option<Checkpoint>,
    /// One batch already uses every core.
    turn: Mutex<()>,
}

impl Entailer {
    pub fn new(settings: &Settings) -> Self {
        let Settings { model, revision, multilingual_model: other, multilingual_revision, .. } = settings.clone();
        let checkpoint = |key, name, revision| Checkpoint { key, name, revision, loaded: OnceCell::new() };
        Self {
            multilingual: (other != model)
                .then(|| checkpoint("entailment.multilingual_model", other, multilingual_revision)),
            english: checkpoint("entailment.model", model, revision),
            turn: Mutex::new(()),
        }
    }

    /// For each premise and hypothesis.
    pub async fn score(&self, pairs: &[(String, String)]) -> Result<Vec<Entailment>, Failure> {
        let (english, others): (Vec<usize>, Vec<usize>) =
            (0..pairs.len()).partition(|at| is_english(&pairs[*at].0) && is_english(&pairs[*at].1));
        let mut scores = vec![Entailment { entails: 0, contradicts: 0 }; pairs.len()];
        for (places, checkpoint) in
            [(english, &self.english), (others, self.multilingual.as_ref().unwrap_or(&self.english))]
        {
            for places in places.chunks(PAIRS_A_TURN) {
                let (model, pairs) =
                    (checkpoint.model().await?, places.iter().map(|at| pairs[*at].clone()).collect::<Vec<_>>());
                let failed = |error| Failure::Outage(format!("the entailment model failed: {error}"));
                let _turn = self.turn.lock().await;
                let scored = blocking(move || model.score(&pairs).map_err(failed)).await?;
                places.iter().zip(scored).for_each(|(at, score)| scores[*at] = score);
            }
        }
        Ok(scores)
    }
}
