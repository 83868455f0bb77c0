//! Assembles each part's settings from the defaults, a file and the environment.

use crate::{broker, engine, gather, store, telemetry, verifiers, web, worker};
use config::{Environment, File, FileFormat};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

const DEFAULTS: [&str; 2] = [include_str!("../config/default.toml"), include_str!("../config/languages/en.toml")];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub broker: broker::Settings,
    pub store: store::Settings,
    pub lanes: worker::Lanes,
    pub log: telemetry::logs::Settings,
    pub http: web::Settings,
    pub engine: engine::Settings,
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
        // A variable gives a list as a,b,c.
        let defaults = layers.build_cloned().map_err(|error| Error(error.to_string()))?;
        let mut variables = variables;
        for (name, value) in variables.clone() {
            let Some(key) = name.strip_prefix("UMPIRED_").map(|key| key.to_lowercase().replace("__", ".")) else {
                continue;
            };
            if defaults.get_array(&key).is_ok() {
                let items: Vec<&str> = value.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
                layers = layers.set_override(key, items).map_err(|error| Error(error.to_string()))?;
                variables.remove(&name);
            }
        }
        let environment =
            Environment::with_prefix("UMPIRED").prefix_separator("_").separator("__").source(Some(variables));
        let merged = layers.add_source(environment).build().and_then(|merged| config::Source::collect(&merged));
        let mut sections = Sections(merged.map_err(|error| Error(error.to_string()))?);
        let judge: gather::judge::Settings = sections.take("judge")?;
        let entailment: gather::entailment::Settings = sections.take("entailment")?;
        let mut config = Self {
            broker: sections.take("broker")?,
            store: sections.take("store")?,
            lanes: sections.take("lanes")?,
            log: sections.take("log")?,
            http: sections.take("http")?,
            engine: engine::Settings {
                retry: sections.take("retry")?,
                limits: sections.take("limits")?,
                verifiers: verifiers::Settings {
                    rules: sections.take("rules")?,
                    dispatch: sections.take("dispatch")?,
                    code: sections.take("code")?,
                    grounding: sections.take("grounding")?,
                    entailment: entailment.enabled,
                    judge: judge.model.clone(),
                },
                gather: gather::Settings {
                    workspace: sections.take("workspace")?,
                    sandbox: sections.take("sandbox")?,
                    judge,
                    entailment,
                    secrets: vec![],
                    private_files: vec![],
                },
            },
        };
        if let Some(unknown) = sections.0.keys().next() {
            return Err(Error(format!("unknown key `{unknown}`; docs/configuration.md lists the keys")));
        }
        config
            .engine
            .verifiers
            .check()
            .and(config.broker.check())
            .and(config.engine.gather.judge.check())
            .map_err(Error)?;
        config.engine.gather.secrets = config.secrets();
        let store_files = config
            .store
            .file()
            .ok()
            .flatten()
            .into_iter()
            .flat_map(|file| ["", "-wal", "-shm"].map(|end| format!("{}{end}", file.display()).into()));
        config.engine.gather.private_files = store_files.chain(file.map(Path::to_owned)).collect();
        Ok(config)
    }

    fn secrets(&self) -> Vec<String> {
        let gather = &self.engine.gather;
        let password = |url: &String| {
            Some(
                percent_encoding::percent_decode_str(url::Url::parse(url).ok()?.password()?)
                    .decode_utf8_lossy()
                    .into_owned(),
            )
        };
        let in_urls = [&self.broker.url].into_iter().chain(&self.store.url).filter_map(password);
        let for_git = gather.workspace.credentials.values().map(|credential| credential.password.clone());
        in_urls.chain(for_git).chain(gather.judge.key.clone()).chain(self.http.token.clone()).collect()
    }
}

struct Sections(config::Map<String, config::Value>);

impl Sections {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Error> {
        let section = self.0.remove(name).unwrap_or_else(|| config::Map::<String, config::Value>::new().into());
        section.try_deserialize().map_err(|error| Error(format!("in `{name}`: {error}")))
    }
}
