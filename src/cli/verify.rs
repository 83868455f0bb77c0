//! `umpired verify`.

use super::inputs::{self, Input};
use super::junit;
use super::print::{Format, Printer};
use super::status::{self, Status};
use crate::config::Config;
use crate::engine::{self, Engine, Identity, Outage, Step};
use crate::event::{Message, Record, Transport, Verifier};
use crate::store::Store;
use futures_util::{Stream, StreamExt, stream};
use std::path::PathBuf;
use std::sync::Arc;

const BATCH: usize = 512;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    events: inputs::Events,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write no record, and no file in a workspace
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<Status> {
    let inputs = inputs::read(&args.events.paths)?;
    let store = if args.dry_run { None } else { Some(Store::open(&config.store).await?) };
    let engine = Engine::new(config.engine);
    let mut printer = Printer::new(args.format, inputs.len());
    let (mut cases, mut outage) = (Vec::new(), None);
    let mut batches = std::pin::pin!(verify_in_order(&engine, inputs, args.events.verifier).ready_chunks(BATCH));
    while let Some(batch) = batches.next().await {
        let (mut origins, mut records) = (Vec::new(), Vec::new());
        for (origin, result) in batch {
            match result {
                Ok(record) => {
                    origins.push(origin);
                    records.push(record);
                }
                Err(error) => {
                    outage =
                        Some(printer.progress.suspend(|| status::report(&anyhow::Error::new(error).context(origin))))
                }
            }
        }
        if let Some(store) = store.as_ref().filter(|_| !records.is_empty()) {
            store.commit(&mut records).await?;
        }
        for (origin, record) in origins.iter().zip(&records) {
            if !args.dry_run {
                engine.write_back(record).await;
            }
            printer.verdict(origin, record.signature.outcome(), &record.verdict)?;
            if args.junit.is_some() {
                cases.push(junit::case(origin, &record.read_verdict()?));
            }
        }
        printer.flush()?;
    }
    if let Some(path) = &args.junit {
        junit::write(path, cases)?;
    }
    if let Some(store) = store {
        store.close().await;
    }
    Ok(outage.unwrap_or(printer.finish()?))
}

/// Verifies on every core, and yields each input's origin and record in input order.
pub fn verify_in_order(
    engine: &Arc<Engine>,
    inputs: Vec<Input>,
    verifier: Option<Verifier>,
) -> impl Stream<Item = (String, Result<Record, Outage>)> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let begin = move |batch: Vec<Input>| {
        let engine = engine.clone();
        let origins: Vec<String> = batch.iter().map(|input| input.origin.clone()).collect();
        let begin_one = move |input: Input| {
            let message = Message {
                body: input.body,
                transport: Transport { verifier, local_folder: Some(input.folder), ..Transport::default() },
            };
            engine.begin(engine.read(message, Identity::Fresh))
        };
        async move {
            let steps = match engine::off_thread(move || batch.into_iter().map(begin_one).collect::<Vec<_>>()).await {
                Ok(steps) => steps.into_iter().map(Ok).collect(),
                Err(outage) => origins.iter().map(|_| Err(outage.clone())).collect::<Vec<_>>(),
            };
            stream::iter(origins.into_iter().zip(steps))
        }
    };
    let finish = move |(origin, step): (String, Result<Step, Outage>)| async move {
        let record = match step {
            Ok(Step::Done(record)) => Ok(*record),
            Ok(Step::NeedsEvidence(job)) => engine.finish(*job, None).await,
            Err(outage) => Err(outage),
        };
        (origin, record)
    };
    stream::iter(inputs).chunks(BATCH).map(begin).buffered(cores + 1).flatten().map(finish).buffered(cores)
}
