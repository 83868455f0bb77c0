//! `umpired dead`.

use super::print::plain;
use super::status::Status;
use crate::broker::{self, Lane, Outgoing, Publisher, headers};
use crate::config::Config;
use crate::event::{Message, Task};
use lapin::Connection;
use serde_json::json;
use std::io::Write;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the dead events, and leave them where they are
    List {
        /// Print one JSON object a line, with the event
        #[arg(long)]
        json: bool,
    },
    /// Send every dead event back to its lane
    Requeue,
}

pub async fn run(command: Command, config: Config) -> anyhow::Result<Status> {
    let connection = config.broker.connect("dead queue").await?;
    let result = visit(&command, &config, &connection).await;
    // Closing gives back whatever was not acknowledged.
    broker::close(&connection).await;
    let count = result?;
    eprintln!(
        "{count} dead event{} {}",
        if count == 1 { "" } else { "s" },
        if matches!(command, Command::Requeue) { "requeued" } else { "listed" }
    );
    Ok(Status::Passed)
}

async fn visit(command: &Command, config: &Config, connection: &Connection) -> anyhow::Result<u32> {
    let settings = &config.broker;
    settings.declare(connection, config.engine.retry.delay).await?;
    let (channel, publisher) = (connection.create_channel().await?, Publisher::open(connection).await?);
    // Only those that are there now, since a requeued event may die again.
    let waiting = settings.depth(&channel, settings.name("dead")).await?.waiting;
    for visited in 0..waiting {
        let Some(dead) = channel.basic_get(settings.name("dead"), Default::default()).await? else {
            return Ok(visited);
        };
        let delivery = &dead.delivery;
        let died_in = headers::header(&delivery.properties, "x-first-death-queue").unwrap_or_default();
        let lane = Lane::all().find(|lane| settings.queue(*lane).as_str() == died_in).unwrap_or(Lane::Intake);
        match command {
            Command::Requeue => {
                publisher.send(vec![Outgoing::to_lane(settings, lane, delivery)]).await?.confirmed().await?;
                delivery.acker.ack(Default::default()).await?;
            }
            Command::List { json } => {
                let message =
                    Message { body: delivery.data.clone(), transport: headers::transport(delivery, lane.verifier()) };
                let task = Task::read(&message, config.engine.limits.event_bytes);
                let reason = headers::header(&delivery.properties, "x-first-death-reason").unwrap_or_default();
                let (id, source, event) =
                    (task.attribute("id"), task.attribute("source"), String::from_utf8_lossy(&delivery.data));
                let line = match json {
                    true => json!({"lane": lane.name(), "reason": reason, "source": source, "id": id, "event": event})
                        .to_string(),
                    false => plain(&format!(
                        "{lane:<10} {reason:<14} {} {} ({} bytes)",
                        source.unwrap_or("-"),
                        id.unwrap_or("-"),
                        delivery.data.len()
                    )),
                };
                writeln!(std::io::stdout(), "{line}")?;
            }
        }
    }
    Ok(waiting)
}
