//! Assembles each part's settings from the defaults, a file and the environment.

use crate::{broker, engine, store, telemetry, verifiers, worker};
use config::{Environment, File, FileFormat};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const DEFAULTS: [&str; 2] = [include_str!("../config/default.toml"), include_str!("../config/languages/en.toml")];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub broker: broker::Settings,
    pub store: store::Settings,
    pub lanes: worker::Lanes,
    pub log: telemetry::Settings,
    pub engine: engine::Settings,
    pub file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("configuration: {0}")]
pub struct Error(String);

impl Config {
    pub fn load(file: Option<&Path>) -> Result<Self, Error> {
        // Kubernetes sets UMPIRED_PORT and the like for a Service named umpired.
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self::layered(file, variables.filter(|(name, _)| name.contains("__")).collect())
    }

    pub fn defaults() -> Result<Self, Error> {
        Self::layered(None, config::Map::new())
    }

    fn layered(file: Option<&Path>, variables: config::Map<String, String>) -> Result<Self, Error> {
        let mut layers = config::Config::builder();
        for text in DEFAULTS {
            layers = layers.add_source(File::from_str(text, FileFormat::Toml));
        }
        if let Some(file) = file {
            layers = layers.add_source(File::from(file).format(FileFormat::Toml));
        }
        let environment =
            Environment::with_prefix("UMPIRED").prefix_separator("_").separator("__").source(Some(variables));
        let merged = layers.add_source(environment).build().and_then(|merged| config::Source::collect(&merged));
        let mut sections = Sections(merged.map_err(|error| Error(error.to_string()))?);
        let config = Self {
            broker: sections.take("broker")?,
            store: sections.take("store")?,
            lanes: sections.take("lanes")?,
            log: sections.take("log")?,
            engine: engine::Settings {
                retry: sections.take("retry")?,
                limits: sections.take("limits")?,
                verifiers: verifiers::Settings { rules: sections.take("rules")?, dispatch: sections.take("dispatch")? },
            },
            file: file.map(Path::to_owned),
        };
        if let Some(unknown) = sections.0.keys().next() {
            return Err(Error(format!("unknown key `{unknown}`; docs/configuration.md lists the keys")));
        }
        config.engine.verifiers.check().and_then(|()| config.broker.check()).map_err(Error)?;
        Ok(config)
    }
}

struct Sections(config::Map<String, config::Value>);

impl Sections {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Error> {
        let section = self.0.remove(name).unwrap_or_else(|| config::Map::<String, config::Value>::new().into());
        section.try_deserialize().map_err(|error| Error(format!("in `{name}`: {error}")))
    }
}
