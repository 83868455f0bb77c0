//! `umpired records`.

use super::print::{self, BOLD, DIM, plain};
use super::status::Status;
use crate::config::Config;
use crate::engine::{Dossier, Engine, Ruling};
use crate::event::{Outcome, Record};
use crate::store::{Filter, Position, Store};
use anyhow::Context;
use chrono::{DateTime, Utc};
use std::io::Write;

pub const VERIFIERS: [&str; 6] = ["dispatch", "acceptance", "bundle", "grounding", "contract", "unknown"];
const PAGE: usize = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List records, newest first
    List {
        #[arg(long, ignore_case = true)]
        outcome: Option<Outcome>,
        /// A verifier's name, or "unknown"
        #[arg(long, value_name = "NAME", value_parser = VERIFIERS)]
        verifier: Option<String>,
        /// Only records with a finding of this rule, such as dispatch/atomicity
        #[arg(long)]
        rule: Option<String>,
        /// Only records of tasks with exactly this subject
        #[arg(long)]
        subject: Option<String>,
        #[command(flatten)]
        span: Span,
        /// At most this many; 0 for all
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: usize,
        /// Print one verdict event a line
        #[arg(long)]
        json: bool,
    },
    /// Show one record: its event, evidence and verdict
    Show {
        /// As `records list` prints it
        id: String,
        /// Print all of it as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Overrule a verdict. It adds a revision, redoes the write-backs and publishes the new verdict
    Override {
        /// As `records list` prints it
        id: String,
        /// pass, unsure or fail
        #[arg(long, ignore_case = true, hide_possible_values = true)]
        outcome: Outcome,
        /// Why; it stays in the record
        #[arg(long)]
        reason: String,
        /// Who decided
        #[arg(long, env = "USER", default_value = "", hide_default_value = true, value_name = "NAME")]
        by: String,
        /// Print the new verdict event
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub struct Span {
    /// From this time: 2027-01-02, 2027-01-02T09:00:00Z, or an age such as 2h
    #[arg(long, value_name = "T", value_parser = crate::engine::parse_time)]
    pub since: Option<DateTime<Utc>>,
    /// Up to, but not including, this time
    #[arg(long, value_name = "T", value_parser = crate::engine::parse_time)]
    pub until: Option<DateTime<Utc>>,
}

impl Span {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        let is_reversed = self.since.zip(self.until).is_some_and(|(since, until)| since > until);
        anyhow::ensure!(!is_reversed, "--since is later than --until");
        Ok(Filter { since: self.since, until: self.until, ..Filter::default() })
    }
}

pub async fn run(command: Command, config: Config) -> anyhow::Result<Status> {
    let store = Store::open(&config.store).await?;
    match command {
        Command::List { outcome, verifier, rule, subject, span, limit, json } => {
            let filter = Filter { outcome, verifier, rule, subject, ..span.filter()? };
            list(&store, &filter, if limit == 0 { usize::MAX } else { limit }, json).await?;
        }
        Command::Show { id, json } => {
            let dossier = Dossier::load(&store, &id)
                .await?
                .with_context(|| format!("there is no record {id}; `umpired records list` shows the ids"))?;
            match json {
                true => writeln!(std::io::stdout(), "{}", dossier.to_json())?,
                false => show(&dossier)?,
            }
        }
        Command::Override { id, outcome, reason, by, json } => {
            let engine = Engine::new(config.engine);
            let record = engine.overrule(&store, &id, &Ruling { outcome, reason, by }).await?;
            if !config.broker.announce(&record, engine.settings.retry.delay).await? {
                eprintln!("Recorded, but not published: no broker answers, and this task did not come through one.");
            }
            match json {
                true => std::io::stdout().write_all(&[&record.verdict[..], b"\n"].concat())?,
                false => anstream::stdout().write_all(line(&record).as_bytes())?,
            }
        }
    }
    Ok(Status::Passed)
}

async fn list(store: &Store, filter: &Filter, mut left: usize, json: bool) -> anyhow::Result<()> {
    let mut before = None;
    while left > 0 {
        let page = store.list(filter, before.as_ref(), left.min(PAGE)).await?;
        match json {
            true => std::io::stdout()
                .write_all(&page.iter().flat_map(|record| [&record.verdict[..], b"\n"]).collect::<Vec<_>>().concat())?,
            false => anstream::stdout().write_all(page.iter().map(line).collect::<String>().as_bytes())?,
        }
        left = if page.len() < left.min(PAGE) { 0 } else { left - page.len() };
        before = page.last().map(Position::of);
    }
    Ok(())
}

fn line(record: &Record) -> String {
    let signature = &record.signature;
    let (style, time) = (print::style(signature.outcome()), record.recorded_at.format("%F %T"));
    let (rules, subject) = (signature.rules().collect::<Vec<_>>().join(" "), plain(&record.subject).replace('\n', " "));
    format!(
        "{} {DIM}{time}{DIM:#} {style}{:<6}{style:#} {:<10} {subject} {DIM}{rules}{DIM:#}\n",
        record.id,
        signature.outcome(),
        signature.verifier()
    )
}

fn show(dossier: &Dossier) -> anyhow::Result<()> {
    let mut out = anstream::stdout().lock();
    for verdict in &dossier.verdicts {
        let origin =
            format!("{} revision {}, {}", verdict.id, verdict.data.record.revision, verdict.time.format("%F %T UTC"));
        write!(out, "{}", print::describe(&origin, verdict))?;
        if let Some(overruled) = &verdict.data.overruled {
            writeln!(out, "  overruled by {}: {}", plain(&overruled.by), plain(&overruled.reason))?;
        }
    }
    let whole = dossier.to_json();
    let report = &whole["verdict"]["data"]["report"];
    for (title, part) in [
        ("Event", &whole["event"]),
        ("Report", report),
        ("Context", &whole["context"]),
        ("Evidence", &whole["evidence"]),
    ] {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}\n{}", plain(&serde_json::to_string_pretty(part)?))?;
    }
    Ok(())
}
