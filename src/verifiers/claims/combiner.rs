//! Weighs the signals for a claim that value checks leave open. benches/fit.py fits the weights.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each signal under its name in weights.json.
pub type Signals = Vec<(&'static str, f64)>;

/// One set for each model, and one for when the models are off.
#[derive(Deserialize)]
struct Weights {
    english: BTreeMap<String, f64>,
    multilingual: BTreeMap<String, f64>,
    words_only: BTreeMap<String, f64>,
}

static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("weights.json is valid"));

/// Log-odds that the evidence supports the claim.
pub fn support(signals: &Signals) -> f64 {
    let weights = match signals.iter().find(|(name, _)| *name == "english") {
        Some((_, 0.0)) => &WEIGHTS.multilingual,
        Some(_) => &WEIGHTS.english,
        None => &WEIGHTS.words_only,
    };
    signals.iter().map(|(name, value)| weights.get(*name).unwrap_or(&0.0) * value).sum()
}
