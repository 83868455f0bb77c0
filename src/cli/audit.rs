//! `umpired audit`.

use super::print::{self, ERROR, plain};
use super::records::Span;
use super::replay::Tally;
use super::status::Status;
use super::work::stop_on_signal;
use crate::audit::checkpoint::{self, Key, read_text};
use crate::audit::export;
use crate::audit::log::{self, Damage, Sealer};
use crate::audit::replay::Replayer;
use crate::config::Config;
use crate::engine::Engine;
use crate::store::{self, Position, Store};
use crate::worker;
use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How late a commit may be and still be sealed by the next pass. The next full pass finds the rest.
const LOOK_BACK: Duration = Duration::from_secs(120);
const FULL_PASS_EVERY: Duration = Duration::from_secs(3600);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the sealer's key, FILE, and the public key for auditors, FILE.pub
    Keygen {
        /// The key file to create
        file: PathBuf,
        /// Names the log in its checkpoints
        #[arg(long, default_value = "umpired")]
        name: String,
    },
    /// Add unsealed records to the log, and sign a checkpoint
    Seal {
        /// The key from `audit keygen`
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// The last checkpoint, which is replaced. Keep it where the store's users cannot write
        #[arg(long, value_name = "FILE")]
        checkpoint: PathBuf,
        /// Go on sealing until stopped
        #[arg(long)]
        follow: bool,
        /// The pause between passes, with --follow
        #[arg(long, default_value = "5s", value_name = "T", value_parser = humantime::parse_duration)]
        every: Duration,
    },
    /// Find any record that was edited, removed or reordered
    Check {
        /// Check the store against this checkpoint
        #[arg(long, value_name = "FILE", required_unless_present = "export", requires = "public_key")]
        checkpoint: Option<PathBuf>,
        /// The .pub file from `audit keygen`
        #[arg(long, value_name = "FILE")]
        public_key: Option<PathBuf>,
        /// Check and replay this export instead, with no broker or store
        #[arg(long, value_name = "FILE", conflicts_with = "checkpoint")]
        export: Option<PathBuf>,
    },
    /// Write sealed records with their evidence and proofs
    Export {
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        span: Span,
    },
}

pub async fn run(command: Command, config: Config) -> anyhow::Result<Status> {
    match command {
        Command::Keygen { file, name } => {
            println!("{}", Key::generate(&file, &name)?);
            Ok(Status::Passed)
        }
        Command::Seal { key, checkpoint, follow, every } => {
            seal(&config, &Key::read(&key)?, &checkpoint, follow.then_some(every)).await
        }
        Command::Check { export: Some(file), public_key, .. } => check_export(config, &file, public_key.as_deref()),
        Command::Check { checkpoint: Some(file), public_key: Some(key), .. } => check_store(&config, &file, &key).await,
        Command::Check { .. } => bail!("give --checkpoint and --public-key, or --export"),
        Command::Export { out, span } => write_export(&config, &out, span).await,
    }
}

async fn seal(config: &Config, key: &Key, file: &Path, every: Option<Duration>) -> anyhow::Result<Status> {
    let refuse = |damage| {
        eprintln!("Nothing was sealed, because the log, the key and {} do not agree.", file.display());
        report(&damage)
    };
    let Some(every) = every else {
        let store = Store::open(&config.store).await?;
        return match Sealer::resume(&store, key, file).await? {
            Ok(mut sealer) => {
                println!("Sealed {}; the log holds {}.", sealer.seal(DateTime::UNIX_EPOCH).await?, sealer.size());
                Ok(Status::Passed)
            }
            Err(damage) => refuse(damage),
        };
    };
    let stop = stop_on_signal()?;
    let Some(store) = worker::open_store(&config.store, &stop).await? else { return Ok(Status::Passed) };
    let rest = async || tokio::time::timeout(every, stop.requested()).await.is_err();
    let full_pass = async || {
        let mut sealer = match Sealer::resume(&store, key, file).await? {
            Ok(sealer) => sealer,
            Err(damage) => return anyhow::Ok(Some(damage)),
        };
        let (checked, mut since) = (Instant::now(), DateTime::UNIX_EPOCH);
        loop {
            let next_since = Utc::now() - LOOK_BACK;
            let records = sealer.seal(since).await?;
            tracing::debug!(records, "sealed");
            since = next_since;
            if checked.elapsed() > FULL_PASS_EVERY || stop.is_requested() {
                return Ok(None);
            }
            rest().await;
        }
    };
    while !stop.is_requested() {
        match full_pass().await {
            Ok(Some(damage)) => return refuse(damage),
            Ok(None) => {}
            Err(error) if matches!(error.downcast_ref(), Some(store::Error::Outage(_))) => {
                tracing::warn!(%error, "waiting for the store");
                rest().await;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(Status::Passed)
}

async fn check_store(config: &Config, file: &Path, public_key: &Path) -> anyhow::Result<Status> {
    let checkpoint = match checkpoint::open(&read_text(file)?, &read_text(public_key)?)? {
        Ok(checkpoint) => checkpoint,
        Err(cause) => return report(&Damage { named: vec![cause], count: 1 }),
    };
    let (store, progress) = (Store::open(&config.store).await?, print::progress(Some(checkpoint.size())));
    let damage = log::check(&store, Some(&checkpoint), &|count| progress.inc(count)).await?;
    progress.finish_and_clear();
    if damage.count == 0 {
        println!("All {} sealed records are as they were sealed.", checkpoint.size());
    }
    report(&damage)
}

fn check_export(config: Config, file: &Path, public_key: Option<&Path>) -> anyhow::Result<Status> {
    let input = BufReader::new(std::fs::File::open(file).with_context(|| format!("cannot read {}", file.display()))?);
    let (key, mut tally) = (public_key.map(read_text).transpose()?, Tally::new(false));
    let replayer = Replayer::new(Engine::new(config.engine), false);
    let (header, damage) = export::check(input, key.as_deref(), &replayer, &mut |it| tally.add(it))?;
    let replayed = tally.finish()?;
    if damage.count > 0 {
        return report(&damage);
    }
    let signer = plain(key.as_deref().unwrap_or(&header.public_key).trim());
    println!("All {} records are proved to be in the log signed by {signer}", header.positions.count());
    if key.is_none() {
        println!("That key came with the export. Give --public-key to show that it is the one you trust.");
    }
    Ok(replayed)
}

async fn write_export(config: &Config, out: &Path, span: Span) -> anyhow::Result<Status> {
    let store = Store::open(&config.store).await?;
    let span = span.filter()?;
    let unwritable = || format!("cannot write {}", out.display());
    let folder = std::path::absolute(out)?.parent().map(Path::to_owned).unwrap_or_default();
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?);
    let positions = export::write(&store, &span, &mut file).await?;
    file.into_inner()?.persist(out).with_context(unwritable)?;
    println!("Exported {} records to {}.", positions.count(), out.display());
    let start = Position { micros: span.since.map_or(0, |since| since.timestamp_micros()), ..Position::default() };
    if store.unsealed(&start, 1).await?.iter().any(|record| span.spans(record.recorded_at)) {
        eprintln!("Some records in this range are not sealed yet and were left out; run `umpired audit seal`.");
    }
    Ok(Status::Passed)
}

fn report(damage: &Damage) -> anyhow::Result<Status> {
    let mut out = anstream::stdout();
    damage.named.iter().try_for_each(|problem| writeln!(out, "{ERROR}tampered{ERROR:#} {}", plain(problem)))?;
    if damage.count > damage.named.len() {
        writeln!(out, "and {} more", damage.count - damage.named.len())?;
    }
    Ok(if damage.count == 0 { Status::Passed } else { Status::Failed })
}
