//! Verdicts for a person or a program, and progress.

use super::status::Status;
use crate::event::{Finding, Outcome, Severity, VerdictEvent};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Stdout, Write};

pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one verdict event a line, in input order
    #[arg(long)]
    pub json: bool,
    /// Print only each verifier's own word, such as PASS or FAIL
    #[arg(long, short, conflicts_with = "json")]
    pub quiet: bool,
}

/// Prints verdicts as they come, and a summary at the end.
pub struct Printer {
    format: Format,
    out: BufWriter<Stdout>,
    pub progress: ProgressBar,
    counts: BTreeMap<Outcome, usize>,
}

impl Printer {
    pub fn new(format: Format, total: usize) -> Self {
        Self {
            format,
            out: BufWriter::with_capacity(1 << 16, io::stdout()),
            progress: progress(Some(total as u64)),
            counts: BTreeMap::new(),
        }
    }

    pub fn verdict(&mut self, origin: &str, outcome: Outcome, event: &[u8]) -> anyhow::Result<()> {
        *self.counts.entry(outcome).or_default() += 1;
        self.progress.inc(1);
        if self.format.json {
            self.out.write_all(event)?;
            return Ok(self.out.write_all(b"\n")?);
        }
        let event: VerdictEvent = serde_json::from_slice(event)?;
        if self.format.quiet {
            return Ok(writeln!(self.out, "{}", event.data.verdict)?);
        }
        let text = describe(origin, &event);
        Ok(self.progress.suspend(|| anstream::stdout().write_all(text.as_bytes()))?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.progress.suspend(|| self.out.flush())
    }

    pub fn finish(mut self) -> io::Result<Status> {
        self.progress.finish_and_clear();
        self.flush()?;
        if !self.format.json && !self.format.quiet && !self.counts.is_empty() {
            let part = |(outcome, count): (&Outcome, _)| format!("{}{count} {outcome}{0:#}", style(*outcome));
            writeln!(anstream::stdout(), "\n{}", self.counts.iter().map(part).collect::<Vec<_>>().join(", "))?;
        }
        Ok(self.counts.keys().next_back().map_or(Status::Passed, |worst| (*worst).into()))
    }
}

pub fn describe(origin: &str, event: &VerdictEvent) -> String {
    let (verdict, style) = (&event.data, style(event.data.outcome));
    let mut text = format!(
        "{style}{:<6}{style:#} {} {DIM}{}: {}{DIM:#}\n",
        verdict.outcome,
        plain(origin),
        verdict.verifier,
        verdict.verdict
    );
    verdict.findings.iter().for_each(|finding| text += &describe_finding(finding));
    text
}

pub fn describe_finding(finding: &Finding) -> String {
    let style = match finding.severity {
        Severity::Critical => ERROR,
        Severity::Warning => DOUBT,
        Severity::Info => DIM,
    };
    let indented = |text: &str| plain(text).replace('\n', "\n           ");
    let (severity, at) = (finding.severity.name(), plain(&finding.at));
    format!(
        "  {style}{severity:<8}{style:#} {BOLD}{}{BOLD:#} {DIM}{at}{DIM:#}\n           {}\n      {GOOD}fix:{GOOD:#} {}\n",
        finding.rule,
        indented(&finding.message),
        indented(&finding.fix)
    )
}

pub fn style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GOOD,
        Outcome::Unsure => DOUBT,
        Outcome::Fail => ERROR,
        Outcome::Error => AnsiColor::Magenta.on_default().bold(),
    }
}

/// An agent's text must not steer the terminal.
pub fn plain(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n' && letter != '\t', "\u{fffd}")
}

/// Draws only on a terminal.
pub fn progress(total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() {
        "{bar:30} {human_pos}/{human_len}, {eta} left"
    } else {
        "{spinner} {human_pos} ({per_sec})"
    };
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
