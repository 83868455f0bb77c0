//! `umpired replay`.

use super::print::{self, BOLD, DIM, DOUBT, ERROR, GOOD, plain};
use super::records::{Span, VERIFIERS};
use super::status::Status;
use crate::audit::replay::{Gist, Likeness, Replayed, Replayer};
use crate::audit::sources::History;
use crate::audit::stream::Reading;
use crate::broker;
use crate::config::Config;
use crate::engine::{self, Engine};
use crate::event::Outcome;
use crate::store::{Filter, Store};
use anyhow::ensure;
use indicatif::ProgressBar;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Stdout, Write};

#[derive(clap::Args)]
pub struct Args {
    /// Where to read history: the stream by default where store.url is PostgreSQL, else the store
    #[arg(long, ignore_case = true)]
    from: Option<Source>,
    #[command(flatten)]
    span: Span,
    /// Start at this offset of the stream
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    offset: Option<i64>,
    /// Only this verifier's tasks
    #[arg(long, value_name = "NAME", value_parser = VERIFIERS)]
    verifier: Option<String>,
    /// Gather the evidence afresh. From the stream, this needs no store
    #[arg(long)]
    rerun: bool,
    /// Use --config only to connect, and judge each record under its own settings
    #[arg(long)]
    as_recorded: bool,
    /// Print one JSON object for each task
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Source {
    Stream,
    Store,
}

pub async fn run(args: Args, config: Config, has_config_file: bool) -> anyhow::Result<Status> {
    let usual = if config.store.is_postgres() || args.offset.is_some() { Source::Stream } else { Source::Store };
    let source = args.from.unwrap_or(usual);
    ensure!(
        source == Source::Stream || args.offset.is_none(),
        "--offset is a place in the stream; use --since with the store"
    );
    let engine = Engine::new(config.engine);
    let replayer = Replayer::new(engine.clone(), has_config_file && !args.as_recorded);
    let filter = Filter { verifier: args.verifier, ..args.span.filter()? };
    if let Some(file) = config.store.file().ok().flatten().filter(|file| !file.exists()) {
        eprintln!("There is no store at {} yet; check store.url.", file.display());
    }
    let history = async |filter| {
        let store = Store::open(&config.store).await?;
        anyhow::Ok(History { replayer: replayer.clone(), store, filter, rerun: args.rerun })
    };
    let mut tally = Tally::new(args.json);
    if source == Source::Store {
        // Up to now, so that it ends while traffic flows.
        let until = filter.until.or_else(|| Some(engine::now()));
        history(Filter { until, ..filter }).await?.from_store(&mut |it| tally.add(it)).await?;
        return tally.finish();
    }
    let connection = config.broker.connect("replay").await?;
    config.broker.declare(&connection, engine.settings.retry.delay).await?;
    let reading = Reading::locate(&config.broker, &connection, engine, filter.clone(), args.offset).await?;
    if let Some(oldest) = reading.trimmed_to {
        eprintln!(
            "The range starts before what the stream still holds (offset {oldest} on). `--from store` has the rest."
        );
    }
    // A task and its verdict are two entries.
    tally.progress = print::progress(Some((reading.offsets.end - reading.offsets.start).max(0) as u64 / 2));
    let waiting = match args.rerun {
        true => reading.rerun(&replayer, &mut |it| tally.add(it)).await?,
        false => reading.replay(&history(filter).await?, &mut |it| tally.add(it)).await?,
    };
    broker::close(&connection).await;
    let status = tally.finish();
    if waiting > 0 {
        eprintln!("Left out, because a queue is still working on them: {waiting}");
    }
    status
}

/// Prints what differs as it comes, and a summary at the end.
pub struct Tally {
    json: bool,
    out: BufWriter<Stdout>,
    progress: ProgressBar,
    counts: BTreeMap<Likeness, usize>,
    flips: BTreeMap<(String, Outcome, Outcome), usize>,
}

impl Tally {
    pub fn new(json: bool) -> Self {
        let out = BufWriter::with_capacity(1 << 16, std::io::stdout());
        Self { json, out, progress: print::progress(None), counts: BTreeMap::new(), flips: BTreeMap::new() }
    }

    pub fn add(&mut self, replayed: Replayed) -> anyhow::Result<()> {
        *self.counts.entry(replayed.result).or_default() += 1;
        self.progress.inc(1);
        if let (Likeness::Changed, Some(was), Some(now)) = (replayed.result, &replayed.was, &replayed.now) {
            let rules: BTreeSet<&str> = was.findings.iter().chain(&now.findings).map(|it| &*it.rule).collect();
            for rule in rules {
                *self.flips.entry((rule.into(), was.outcome, now.outcome)).or_default() += 1;
            }
        }
        if self.json {
            serde_json::to_writer(&mut self.out, &replayed).map_err(std::io::Error::from)?;
            self.out.write_all(b"\n")?;
        } else if !replayed.result.is_fine() {
            self.progress.suspend(|| anstream::stdout().write_all(describe(&replayed).as_bytes()))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<Status> {
        self.progress.finish_and_clear();
        self.out.flush()?;
        let part = |(result, count): (&Likeness, _)| {
            format!("{}{count} {}{0:#}", if result.is_fine() { GOOD } else { ERROR }, result.name())
        };
        let mut summary = self.counts.iter().map(part).collect::<Vec<_>>().join(", ");
        if self.counts.is_empty() {
            summary += "Nothing to replay in this range.";
        }
        if !self.flips.is_empty() {
            summary += &format!("\n\n{BOLD}Flips by rule{BOLD:#}");
        }
        for ((rule, was, now), count) in &self.flips {
            summary += &format!("\n{count:>8}  {was:<6} → {now:<6}  {rule}");
        }
        match self.json {
            true => anstream::eprintln!("{summary}"),
            false => writeln!(anstream::stdout(), "{summary}")?,
        }
        Ok(if self.counts.keys().all(|result| result.is_fine()) { Status::Passed } else { Status::Failed })
    }
}

fn describe(replayed: &Replayed) -> String {
    let name = |part: &Option<String>| plain(part.as_deref().unwrap_or("-"));
    let (result, record, task) = (replayed.result.name(), name(&replayed.record), &replayed.task);
    let mut text =
        format!("{ERROR}{result:<10}{ERROR:#} {record} {DIM}{} {}{DIM:#}\n", name(&task.source), name(&task.id));
    text.extend(replayed.cause.iter().map(|cause| format!("  {}\n", plain(cause))));
    for (label, gist) in [("was", &replayed.was), ("now", &replayed.now)] {
        if let Some(Gist { outcome, verdict, findings, .. }) = gist {
            text += &format!("  {DOUBT}{label}{DOUBT:#} {outcome} ({})\n", plain(verdict));
            text.extend(findings.iter().map(print::describe_finding));
        }
    }
    text
}
