//! The settings that bear on verdicts. Each record keeps its verifier's part of them.

use super::{code, dispatch, grounding};
use crate::event::{Severity, Verifier};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub rules: BTreeMap<Verifier, BTreeMap<String, Level>>,
    pub dispatch: dispatch::Settings,
    pub code: code::Settings,
    pub grounding: grounding::Settings,
    /// Whether the entailment model is on.
    pub entailment: bool,
    /// The judge's model, if there is a judge.
    pub judge: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Info,
    Warning,
    Critical,
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Off => None,
            Self::Info => Some(Severity::Info),
            Self::Warning => Some(Severity::Warning),
            Self::Critical => Some(Severity::Critical),
        }
    }
}

impl Settings {
    /// The part that one verifier reads.
    pub fn bearing_on(&self, verifier: Verifier) -> Map<String, Value> {
        let Ok(Value::Object(mut sections)) = serde_json::to_value(self) else { return Map::new() };
        sections.retain(|name, _| super::definition(verifier).sections.contains(&name.as_str()));
        sections
            .insert("rules".into(), json!({ verifier.name(): self.rules.get(&verifier).cloned().unwrap_or_default() }));
        sections
    }

    pub fn check(&self) -> Result<(), String> {
        for (verifier, levels) in &self.rules {
            if let Some(unknown) = levels.keys().find(|name| !super::rules(*verifier).any(|rule| rule.name == *name)) {
                return Err(format!("unknown key `rules.{verifier}.{unknown}`; `umpired rules` lists the rules"));
            }
        }
        Ok(())
    }
}
