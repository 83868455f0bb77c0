//! HTTP: health and metrics for every process, and the API and review console for `serve`.

mod api;
mod console;
pub mod documents;
mod guard;

use crate::engine::{Engine, OverruleError, Ruling};
use crate::event::{Record, Verifier};
use crate::store::{self, Store};
use crate::telemetry::metrics;
use crate::{broker, engine};
use anyhow::{Context, ensure};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use guard::Guard;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub listen: Option<String>,
    pub token: Option<String>,
}

pub struct App {
    engine: Arc<Engine>,
    store: Store,
    broker: broker::Settings,
    guard: Arc<Guard>,
    /// Requests that need evidence take turns, as they do in a worker's lanes.
    turns: BTreeMap<Verifier, Semaphore>,
    commits: store::Committer,
    counts: console::Counts,
}

impl Settings {
    pub async fn bind(&self, shows_records: bool) -> anyhow::Result<TcpListener> {
        let address = self.listen.as_deref().unwrap_or(DEFAULT_ADDRESS);
        let unusable = || format!("http.listen: cannot listen on {address}; give a free HOST:PORT");
        let addresses: Vec<_> = tokio::net::lookup_host(address).await.with_context(unusable)?.collect();
        let is_private = self.token().is_some() || addresses.iter().all(|address| address.ip().is_loopback());
        ensure!(is_private || !shows_records, "http.listen: {address} is open to other machines, so set http.token");
        TcpListener::bind(&addresses[..]).await.with_context(unusable)
    }

    fn token(&self) -> Option<&str> {
        self.token.as_deref().map(str::trim).filter(|token| !token.is_empty())
    }
}

fn health(is_fine: bool) -> (StatusCode, &'static str) {
    if is_fine { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ok\n") }
}

async fn scrape() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], metrics::for_prometheus())
}

pub fn for_worker(
    settings: &Settings,
    is_alive: impl Fn() -> bool + Clone + Send + Sync + 'static,
    is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static,
) -> Router {
    let mut router = Router::new().route("/metrics", get(scrape));
    if settings.token().is_some() {
        router = router.layer(middleware::from_fn_with_state(Guard::new(settings.token()), guard::admit));
    }
    router
        .route("/healthz", get(async move || health(is_alive())))
        .route("/readyz", get(async move || health(is_ready())))
}

pub fn for_people(
    settings: &Settings,
    engine: Arc<Engine>,
    store: Store,
    broker: broker::Settings,
    width: impl Fn(Verifier) -> usize,
) -> Router {
    let guard = Guard::new(settings.token());
    let app = Arc::new(App {
        engine,
        broker,
        guard: guard.clone(),
        turns: Verifier::ALL.into_iter().map(|verifier| (verifier, Semaphore::new(width(verifier)))).collect(),
        commits: store::Committer::start(store.clone()),
        counts: console::Counts::start(store.clone()),
        store: store.clone(),
    });
    (api::routes().merge(console::routes()).route("/metrics", get(scrape)))
        .layer(middleware::from_fn_with_state(guard, guard::admit))
        .route("/healthz", get(async || health(true)))
        .route("/readyz", get(async move || health(store.latest(&[""]).await.is_ok())))
        .with_state(app)
}

pub async fn serve(
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    axum::serve(listener, router).with_graceful_shutdown(stop).await
}

impl App {
    async fn overrule(&self, id: &str, ruling: &Ruling) -> Result<Record, Problem> {
        let record = self.engine.overrule(&self.store, id, ruling).await?;
        self.broker.announce(&record, self.engine.settings.retry.delay).await?;
        Ok(record)
    }
}

/// Why a request was not served.
struct Problem(StatusCode, String);

impl Problem {
    fn bad_request(cause: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.to_string())
    }

    fn unavailable(cause: impl ToString) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, cause.to_string())
    }

    fn no_record(id: &str) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no record {id}"))
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Outage(_) => Self::unavailable(error),
            _ => Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}

impl From<broker::Error> for Problem {
    fn from(error: broker::Error) -> Self {
        Self::unavailable(error)
    }
}

impl From<engine::Outage> for Problem {
    fn from(outage: engine::Outage) -> Self {
        Self::unavailable(outage)
    }
}

impl From<OverruleError> for Problem {
    fn from(error: OverruleError) -> Self {
        match error {
            OverruleError::NoRecord(id) => Self::no_record(&id),
            OverruleError::Invalid(cause) => Self::bad_request(cause),
            OverruleError::Store(error) => error.into(),
        }
    }
}
