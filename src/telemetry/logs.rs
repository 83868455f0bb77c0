//! Structured logs on standard error.

use serde::{Deserialize, Serialize};
use std::io::IsTerminal;
use tracing_subscriber::{EnvFilter, Layer, fmt, layer::SubscriberExt, util::SubscriberInitExt};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub level: String,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Json,
}

pub fn start(settings: &Settings) -> anyhow::Result<()> {
    // These libraries log what our own messages already say, and sqlx logs whole statements.
    let filter = EnvFilter::try_new(format!("lapin=off,sqlx=error,{}", settings.level))
        .map_err(|error| anyhow::anyhow!("configuration: log.level: {error}"))?;
    let logs = fmt::layer().with_writer(std::io::stderr).with_target(false);
    let logs = match settings.format {
        Format::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
        Format::Json => logs.json().flatten_event(true).boxed(),
    };
    Ok(tracing_subscriber::registry().with(logs.with_filter(filter)).try_init()?)
}
