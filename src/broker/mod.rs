//! RabbitMQ: the topology, and messages in and out.

mod announce;
pub mod headers;
mod publish;
pub mod stream;
mod topology;

pub use publish::{Confirmed, Outgoing, Publisher, Sent};
pub use topology::Lane;

use crate::event::Verifier;
use lapin::{Connection, ConnectionProperties};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Two missed heartbeats end a stalled connection.
const HEARTBEAT_SECONDS: u16 = 15;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub url: String,
    /// PEM certificates to trust for `amqps://`, besides the system's.
    pub ca_file: Option<std::path::PathBuf>,
    pub prefix: String,
    pub audit_max_bytes: i64,
    pub sources: Vec<Source>,
}

/// One of the user's own exchanges, bound to a verifier's lane.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub exchange: String,
    #[serde(default = "any_key")]
    pub routing_key: String,
    pub verifier: Verifier,
}

fn any_key() -> String {
    "#".into()
}

#[derive(Debug, thiserror::Error)]
#[error("the broker is unavailable: {0}")]
pub struct Error(pub String);

impl From<lapin::Error> for Error {
    fn from(error: lapin::Error) -> Self {
        Self(error.to_string())
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        // The parser's own message would repeat the password.
        self.uri().map_err(|_| "broker.url: expected amqp://user:password@host:port/vhost, or amqps://…")?;
        if self.prefix.is_empty() || self.prefix.len() > 200 {
            return Err("broker.prefix: expected 1 to 200 bytes".into());
        }
        match self.sources.iter().any(|source| source.exchange.len().max(source.routing_key.len()) > 255) {
            true => Err("broker.sources: an exchange or routing key is longer than 255 bytes".into()),
            false => Ok(()),
        }
    }

    fn uri(&self) -> Result<lapin::uri::AMQPUri, String> {
        self.url.parse()
    }

    pub async fn connect(&self, purpose: &str) -> Result<Connection, Error> {
        let mut uri = self.uri().map_err(|_| Error("broker.url is not a URL".into()))?;
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        let place = format!("{}:{}", uri.authority.host, uri.authority.port);
        let trusted = self.ca_file.as_ref().map(std::fs::read_to_string).transpose();
        let cert_chain = trusted.map_err(|error| Error(format!("broker.ca_file: {error}")))?;
        let tls = lapin::tcp::OwnedTLSConfig { identity: None, cert_chain };
        let properties = ConnectionProperties::default().with_connection_name(format!("umpired {purpose}").into());
        let connecting = Connection::connect_uri_with_config(uri, properties, tls, lapin::runtime::default_runtime()?);
        match tokio::time::timeout(CONNECT_TIMEOUT, connecting).await {
            Ok(connected) => connected.map_err(|error| Error(format!("{place}: {error}; check broker.url"))),
            Err(_) => Err(Error(format!("{place} does not answer; check broker.url"))),
        }
    }
}

/// Says goodbye if the broker still listens.
pub async fn close(connection: &Connection) {
    let _ = tokio::time::timeout(Duration::from_secs(2), connection.close(200, "done".into())).await;
}
