//! `umpired worker`.

use super::status::Status;
use crate::broker::Lane;
use crate::config::Config;
use crate::engine::Engine;
use crate::telemetry::Health;
use crate::web;
use crate::worker::{self, Stop, Worker};
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Args)]
pub struct Args {
    /// The verifiers whose lanes to consume; all by default. Intake is always consumed
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = lane)]
    lanes: Vec<Lane>,
}

fn lane(name: &str) -> Result<Lane, String> {
    let names = || Lane::all().map(Lane::name).collect::<Vec<_>>().join(", ");
    Lane::all()
        .find(|lane| lane.name().eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| format!("expected one of: {}", names()))
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<Status> {
    let is_wanted = |lane: &Lane| args.lanes.is_empty() || *lane == Lane::Intake || args.lanes.contains(lane);
    let lanes: Vec<Lane> = Lane::all().filter(is_wanted).collect();
    let stop = stop_on_signal()?;
    let health = Arc::new(Health::default());
    if config.http.listen.is_some() {
        let (of_life, of_readiness, stop, patience) =
            (health.clone(), health.clone(), stop.clone(), config.engine.limits.deadline);
        let is_ready = move || of_readiness.is_ready() && !stop.is_requested();
        let router = web::for_worker(&config.http, move || !of_life.is_stuck(patience), is_ready);
        tokio::spawn(web::serve(config.http.bind(false).await?, router, std::future::pending()));
    }
    if let Some(store) = worker::open_store(&config.store, &stop).await? {
        let worker = Worker {
            engine: Engine::new(config.engine),
            store: store.clone(),
            broker: config.broker,
            widths: config.lanes,
            stop,
            health,
        };
        Arc::new(worker).run(&lanes).await;
        store.close().await;
    }
    Ok(Status::Passed)
}

/// The first SIGTERM or Ctrl-C drains. A second leaves at once, and the broker takes the work back.
pub fn stop_on_signal() -> std::io::Result<Stop> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (request, stop) = tokio::sync::watch::channel(false);
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            if request.send_replace(true) {
                std::process::exit(130);
            }
            tracing::info!("finishing what is in hand; signal again to leave at once");
        }
    });
    Ok(Stop(stop))
}
