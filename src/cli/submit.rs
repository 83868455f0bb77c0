//! `umpired submit`.

use super::inputs::{self, Input};
use super::print::{Format, Printer};
use super::status::Status;
use crate::broker::{self, Lane, Outgoing, Publisher};
use crate::config::Config;
use crate::engine::Outage;
use crate::event::{Message, Task, Transport, VerdictEvent, Verifier};
use futures_util::StreamExt;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::types::ShortString;
use lapin::{Connection, Consumer};
use std::collections::HashMap;
use std::time::Duration;

const BATCH: usize = 512;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    events: inputs::Events,
    /// Wait for the verdicts, and print them as `verify` does
    #[arg(long)]
    wait: bool,
    /// How long to wait, such as 90s or 5m
    #[arg(long, value_name = "T", default_value = "25m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    format: Format,
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<Status> {
    let inputs = inputs::read(&args.events.paths)?;
    let connection = config.broker.connect("submit").await?;
    let work = async {
        // Without this, events sent before the first worker starts would have no queue to wait in.
        config.broker.declare(&connection, config.engine.retry.delay).await?;
        let replies = if args.wait { Some(reply_queue(&connection).await?) } else { None };
        let awaited =
            publish(&connection, &config, &inputs, args.events.verifier, replies.as_ref().map(Consumer::queue)).await?;
        match replies {
            Some(replies) => print_verdicts(replies, awaited, &inputs, args.format).await,
            None => {
                eprintln!("submitted {} event{}", inputs.len(), if inputs.len() == 1 { "" } else { "s" });
                Ok(Status::Passed)
            }
        }
    };
    let late = || {
        Outage(format!(
            "no verdict within {}; is a worker consuming that lane?",
            humantime::format_duration(args.timeout)
        ))
    };
    let status = tokio::time::timeout(args.timeout, work).await.unwrap_or_else(|_| Err(late().into()));
    broker::close(&connection).await;
    status
}

async fn reply_queue(connection: &Connection) -> lapin::Result<Consumer> {
    let channel = connection.create_channel().await?;
    let private = QueueDeclareOptions { exclusive: true, ..Default::default() };
    let queue = channel.queue_declare("".into(), private, Default::default()).await?;
    let no_ack = BasicConsumeOptions { no_ack: true, ..Default::default() };
    channel.basic_consume(queue.name().clone(), "".into(), no_ack, Default::default()).await
}

/// The correlation id that a verdict will come back with, and its task's id.
type Expected = (String, Option<String>);

async fn publish(
    connection: &Connection,
    config: &Config,
    inputs: &[Input],
    verifier: Option<Verifier>,
    reply_to: Option<ShortString>,
) -> Result<HashMap<Expected, Vec<usize>>, broker::Error> {
    let publisher = Publisher::open(connection).await?;
    let mut awaited: HashMap<Expected, Vec<usize>> = HashMap::new();
    for (batch, chunk) in inputs.chunks(BATCH).enumerate() {
        let mut outgoing = Vec::new();
        for (index, input) in (batch * BATCH..).zip(chunk) {
            let message =
                Message { body: input.body.clone(), transport: Transport { verifier, ..Transport::default() } };
            let task = Task::read(&message, usize::MAX);
            let mut event = Outgoing::task(&config.broker, task.verifier.map_or(Lane::Intake, Lane::Of), &input.body);
            if let Some(queue) = &reply_to {
                let correlation = format!("submit-{index}");
                event.properties =
                    event.properties.with_reply_to(queue.clone()).with_correlation_id(correlation.as_str().into());
                // An event's own correlation id wins over ours.
                let correlation = task.attribute("correlationid").map_or(correlation, str::to_owned);
                awaited.entry((correlation, task.attribute("id").map(str::to_owned))).or_default().insert(0, index);
            }
            outgoing.push(event);
        }
        publisher.send(outgoing).await?.confirmed().await?;
    }
    Ok(awaited)
}

async fn print_verdicts(
    mut replies: Consumer,
    mut awaited: HashMap<Expected, Vec<usize>>,
    inputs: &[Input],
    format: Format,
) -> anyhow::Result<Status> {
    let mut printer = Printer::new(format, inputs.len());
    let mut arrived = HashMap::new();
    for (index, input) in inputs.iter().enumerate() {
        while !arrived.contains_key(&index) {
            printer.flush()?;
            let reply = replies.next().await.ok_or_else(|| broker::Error("the reply queue is gone".into()))??;
            let event: VerdictEvent = serde_json::from_slice(&reply.data)?;
            let correlation =
                reply.properties.correlation_id().as_ref().map(ToString::to_string).or(event.correlationid);
            if let Some(answered) =
                awaited.get_mut(&(correlation.unwrap_or_default(), event.data.task.id)).and_then(Vec::pop)
            {
                arrived.insert(answered, (event.data.outcome, reply.data));
            }
        }
        if let Some((outcome, event)) = arrived.remove(&index) {
            printer.verdict(&input.origin, outcome, &event)?;
        }
    }
    Ok(printer.finish()?)
}
