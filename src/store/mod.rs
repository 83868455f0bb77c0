//! Records in SQLite or PostgreSQL. The SQL is written once; only `connect` and `migrate` know the difference.

mod committer;
mod connect;
mod log;
mod migrate;
mod read;
mod write;

pub use committer::Committer;
pub use connect::Settings;
pub use log::Leaf;
pub use read::{Filter, Position};

use crate::event::Digest;
use sqlx::AnyPool;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A stalled connection gives no error of its own.
const STALL: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Store {
    pool: AnyPool,
    is_postgres: bool,
    common_blobs_written: Arc<Mutex<HashSet<Digest>>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the store is unavailable: {0}")]
    Outage(String),
    /// Waiting does not help.
    #[error("the store refuses: {0}")]
    Refused(String),
    #[error("{0}")]
    Setting(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default();
        // PostgreSQL's data exceptions and program limits, and SQLite's "too big". Anything else may pass.
        let is_permanent = code.len() == 5 && (code.starts_with("22") || code.starts_with("54")) || code == "18";
        if is_permanent { Self::Refused(error.to_string()) } else { Self::Outage(error.to_string()) }
    }
}

impl Store {
    pub fn is_postgres(&self) -> bool {
        self.is_postgres
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(2), self.pool.close()).await;
    }
}

async fn unless_stalled<T, E: Into<Error>>(query: impl Future<Output = Result<T, E>>) -> Result<T, Error> {
    match tokio::time::timeout(STALL, query).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(Error::Outage(format!("no answer in {} s", STALL.as_secs()))),
    }
}

/// `($1, $2), ($3, $4)`.
fn placeholders(rows: usize, columns: usize) -> String {
    let row =
        |row: usize| (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(",");
    (0..rows).map(|index| format!("({})", row(index))).collect::<Vec<_>>().join(",")
}
