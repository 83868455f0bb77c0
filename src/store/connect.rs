//! Finds and opens the store.

use super::{Error, Store, unless_stalled};
use serde::{Deserialize, Serialize};
use sqlx::Executor;
use sqlx::any::AnyPoolOptions;
use std::fs::{DirBuilder, File, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub url: Option<String>,
    pub connections: u32,
}

impl Settings {
    pub fn is_postgres(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"))
    }

    /// The SQLite file, or `None` for PostgreSQL.
    pub fn file(&self) -> Result<Option<PathBuf>, Error> {
        let wrong =
            |cause: &str| Error::Setting(format!("store.url: {cause}; set it to postgres://… or sqlite://FILE"));
        let file = match &self.url {
            _ if self.is_postgres() => return Ok(None),
            Some(url) => url
                .strip_prefix("sqlite://")
                .filter(|file| !file.is_empty())
                .ok_or_else(|| wrong("unknown scheme"))?
                .into(),
            None if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                return Err(wrong("there is no default inside Kubernetes, where a file would vanish with the pod"));
            }
            None => directories::BaseDirs::new()
                .ok_or_else(|| wrong("there is no home folder"))?
                .data_dir()
                .join("umpired/records.db"),
        };
        std::path::absolute::<PathBuf>(file).map(Some).map_err(|error| wrong(&error.to_string()))
    }
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(settings: &Settings) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let options = AnyPoolOptions::new().acquire_timeout(Duration::from_secs(10)).test_before_acquire(false);
        let Some(file) = settings.file()? else {
            let options = options.max_connections(settings.connections.max(1));
            return Self::connect(options, settings.url.as_deref().unwrap_or_default(), true).await;
        };
        let unusable = |cause: String| Error::Setting(format!("store.url: cannot use {}: {cause}", file.display()));
        // Switching a new file to WAL does not wait for other processes, so they take turns.
        let _turn = create_and_lock(&file).map_err(|error| unusable(error.to_string()))?;
        let url = url::Url::from_file_path(&file).map_err(|()| unusable("not a path".into()))?;
        let options = options.max_connections(2).after_connect(|connection, _| {
            let pragmas = "PRAGMA busy_timeout = 25000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000";
            Box::pin(async move { connection.execute(pragmas).await.map(drop) })
        });
        Self::connect(options, &format!("sqlite://{}", url.path()), false).await
    }

    async fn connect(options: AnyPoolOptions, url: &str, is_postgres: bool) -> Result<Self, Error> {
        let explained = |error: sqlx::Error| match error.as_database_error().and_then(|error| error.code()).as_deref() {
            Some("28P01" | "28000" | "3D000" | "26") => Error::Setting(format!("store.url: {error}")),
            _ if matches!(error, sqlx::Error::Configuration(_)) => Error::Setting(format!("store.url: {error}")),
            _ if matches!(error, sqlx::Error::PoolTimedOut) => Error::Outage("nothing answers at store.url".into()),
            _ => error.into(),
        };
        let pool = options.connect(url).await.map_err(explained)?;
        let store = Self { pool, is_postgres, common_blobs_written: Default::default() };
        unless_stalled(store.migrate()).await?;
        Ok(store)
    }
}

/// Records hold agents' work, so only their owner may read them.
fn create_and_lock(file: &Path) -> std::io::Result<File> {
    if let Some(folder) = file.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let private = |path: &Path| OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    let lock = private(&file.with_added_extension("lock"))?;
    lock.lock()?;
    // Closing any handle on the database would drop this process's SQLite locks on it.
    if !file.exists() {
        private(file)?;
    }
    Ok(lock)
}
