//! `umpired serve`.

use super::status::Status;
use super::work::stop_on_signal;
use crate::broker::Lane;
use crate::config::Config;
use crate::engine::Engine;
use crate::{web, worker};

pub async fn run(config: Config) -> anyhow::Result<Status> {
    let (listener, stop) = (config.http.bind(true).await?, stop_on_signal()?);
    if let Some(store) = worker::open_store(&config.store, &stop).await? {
        let width = |verifier| config.lanes.width(Lane::Of(verifier)).into();
        let router = web::for_people(&config.http, Engine::new(config.engine), store.clone(), config.broker, width);
        web::serve(listener, router, async move { stop.requested().await }).await?;
        store.close().await;
    }
    Ok(Status::Passed)
}
