//! `umpired eval`.

use super::inputs::{self, Input};
use super::print::{self, BOLD, plain};
use super::status::Status;
use super::verify::verify_in_order;
use crate::config::Config;
use crate::engine::Engine;
use crate::event::Outcome;
use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, one a line: {"name": …, "kind": …, "expect": ["pass"], "event": {…}}
    #[arg(required = true, value_name = "CASES")]
    paths: Vec<PathBuf>,
    /// Print the scores as one JSON object
    #[arg(long)]
    json: bool,
    /// Show the findings of each case that came out wrong
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Deserialize)]
struct Case {
    name: Option<String>,
    kind: Option<String>,
    expect: Vec<Outcome>,
    event: Box<RawValue>,
}

#[derive(Default, Serialize)]
struct Score {
    cases: usize,
    right: usize,
    false_passes: usize,
    false_blocks: usize,
    #[serde(skip)]
    must_pass: usize,
    #[serde(skip)]
    must_not_pass: usize,
}

#[derive(Default, Serialize)]
struct Scores {
    #[serde(flatten)]
    total: Score,
    /// The mean of the share of good work passed and the share of bad work stopped.
    balanced_accuracy: Option<f64>,
    kinds: BTreeMap<String, Score>,
    wrong: Vec<Miss>,
}

#[derive(Serialize)]
struct Miss {
    name: String,
    expect: Vec<Outcome>,
    got: Outcome,
    #[serde(skip)]
    findings: String,
}

impl Score {
    fn add(&mut self, expect: &[Outcome], got: Outcome) {
        let (may_pass, must_pass) = (expect.contains(&Outcome::Pass), expect.iter().all(|it| *it == Outcome::Pass));
        self.cases += 1;
        self.right += usize::from(expect.contains(&got));
        self.false_passes += usize::from(got == Outcome::Pass && !may_pass);
        self.false_blocks += usize::from(got != Outcome::Pass && must_pass);
        self.must_pass += usize::from(must_pass);
        self.must_not_pass += usize::from(!may_pass);
    }

    fn balanced_accuracy(&self) -> Option<f64> {
        let missed =
            self.false_blocks as f64 / self.must_pass as f64 + self.false_passes as f64 / self.must_not_pass as f64;
        (self.must_pass > 0 && self.must_not_pass > 0).then_some(1.0 - missed / 2.0)
    }

    fn row(&self, kind: &str) -> String {
        let share = 100.0 * self.right as f64 / self.cases as f64;
        format!(
            "{kind:<24} {:>6} {:>6} {share:>6.1}% {:>13} {:>13}",
            self.cases, self.right, self.false_passes, self.false_blocks
        )
    }
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<Status> {
    let (mut labels, mut events) = (Vec::new(), Vec::new());
    for input in inputs::read(&args.paths)? {
        let case: Case = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&input.body))
            .with_context(|| format!("{}: not a case", input.origin))?;
        if case.expect.is_empty() {
            return Err(anyhow!("{}: `expect` lists no outcome", input.origin));
        }
        labels.push((case.kind.map_or_else(|| "-".into(), |kind| kind.trim().to_lowercase()), case.expect));
        events.push(Input {
            origin: case.name.unwrap_or(input.origin),
            body: case.event.get().into(),
            folder: input.folder,
        });
    }
    let engine = Engine::new(config.engine);
    let progress = print::progress(Some(events.len() as u64));
    let mut scores = Scores::default();
    let mut results = std::pin::pin!(verify_in_order(&engine, events, None).zip(futures_util::stream::iter(labels)));
    while let Some(((name, record), (kind, expect))) = results.next().await {
        let record = record.with_context(|| name.clone())?;
        let got = record.signature.outcome();
        scores.total.add(&expect, got);
        scores.kinds.entry(kind).or_default().add(&expect, got);
        if !expect.contains(&got) {
            let findings = record.read_verdict()?.data.findings.iter().map(print::describe_finding).collect();
            scores.wrong.push(Miss { name, expect, got, findings });
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    scores.balanced_accuracy = scores.total.balanced_accuracy();
    match args.json {
        true => writeln!(std::io::stdout(), "{}", serde_json::to_string(&scores)?)?,
        false => show(&scores, args.verbose)?,
    }
    Ok(Status::Passed)
}

fn show(scores: &Scores, verbose: bool) -> std::io::Result<()> {
    let mut out = anstream::stdout().lock();
    for miss in &scores.wrong {
        let (expected, style) =
            (miss.expect.iter().map(|it| it.name()).collect::<Vec<_>>().join(" or "), print::style(miss.got));
        writeln!(out, "{}: {style}{}{style:#}, expected {expected}", plain(&miss.name), miss.got)?;
        write!(out, "{}", if verbose { &*miss.findings } else { "" })?;
    }
    writeln!(out, "\n{BOLD}{:<24}  cases  right          false passes  false blocks{BOLD:#}", "kind")?;
    for (kind, score) in &scores.kinds {
        writeln!(out, "{}", score.row(&plain(kind)))?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", scores.total.row("all"))?;
    scores.balanced_accuracy.map_or(Ok(()), |accuracy| writeln!(out, "balanced accuracy {:.1}%", 100.0 * accuracy))
}
