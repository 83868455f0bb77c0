//! Weighs the signals for a claim that value checks leave open. benches/fit.py fits the weights.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each signal under its name in weights.json.
pub type Signals = Vec<(&'static str, f64)>;

#[derive(Deserialize)]
struct Weights {
    with_model: BTreeMap<String, f64>,
    /// For languages that the model does not know, and where it is turned off.
    words_only: BTreeMap<String, f64>,
}

static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("weights.json is valid"));

/// Log-odds that the evidence supports the claim.
pub fn support(signals: &Signals) -> f64 {
    let weights =
        if signals.iter().any(|(name, _)| *name == "entails") { &WEIGHTS.with_model } else { &WEIGHTS.words_only };
    signals.iter().map(|(name, value)| weights.get(*name).unwrap_or(&0.0) * value).sum()
}
