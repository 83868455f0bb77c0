//! Finds, in a record, the evidence that a finding points at.

use crate::event::Finding;
use crate::event::evidence::{Evidence, Observation, Probe};
use crate::event::run::{End, Run, StepResult};
use serde_json::Value;

const LINES_AROUND: usize = 3;

pub struct Exhibit(pub Vec<Line>);

pub struct Line {
    pub label: String,
    pub text: String,
    pub is_meant: bool,
}

/// A stretch of an answer. `class` is empty between facts.
pub struct Marked<'a> {
    pub text: &'a str,
    pub class: &'a str,
    pub quotes: String,
}

pub struct Command<'a> {
    pub command: &'a str,
    pub tree: &'static str,
    pub ending: String,
    pub is_surprising: bool,
    pub result: &'a StepResult,
}

pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

pub fn at(finding: &Finding, data: &Value, report: &Value, evidence: &Evidence) -> Option<Exhibit> {
    let in_file = || {
        let (path, number) = finding.at.rsplit_once(':')?;
        let (number, file) = (number.parse::<usize>().ok()?, evidence.file(path).ok()??);
        let near = file.text.lines().zip(1usize..).filter(|(_, it)| it.abs_diff(number) <= LINES_AROUND);
        Some(
            near.map(|(text, it)| Line { label: it.to_string(), text: shortened(text, 400), is_meant: it == number })
                .collect(),
        )
    };
    let pointer = format!("/{}", finding.at.replace(['[', '.'], "/").replace(']', ""));
    let line = |label: &str, text: &str| Line { label: label.into(), text: shortened(text, 2000), is_meant: false };
    let quoted = || {
        let references = report.pointer(&pointer)?["evidence_refs"].as_array()?;
        references.iter().map(|it| Some(line(it["trace_ref"].as_str()?, it["quote"].as_str()?))).collect()
    };
    let in_event =
        || data.pointer(&pointer).map(|it| vec![line("", &it.as_str().map_or_else(|| it.to_string(), str::to_owned))]);
    in_file().or_else(quoted).or_else(in_event).filter(|lines: &Vec<Line>| !lines.is_empty()).map(Exhibit)
}

/// A fact that is not in the answer word for word, such as a table's row, follows it.
pub fn marked<'a>(answer: &'a str, report: &'a Value) -> Vec<Marked<'a>> {
    let plain = |text| Marked { text, class: "", quotes: String::new() };
    let (mut rest, mut marked, mut apart) = (answer, Vec::new(), Vec::new());
    for checked in report["facts_checked"].as_array().into_iter().flatten() {
        let (Some(text), Some(class)) = (checked["fact"].as_str(), checked["classification"].as_str()) else {
            continue;
        };
        let quotes = checked["evidence_refs"].as_array().into_iter().flatten().filter_map(|it| it["quote"].as_str());
        let fact = Marked { text, class, quotes: shortened(&quotes.collect::<Vec<_>>().join("\n"), 600) };
        match rest.split_once(text) {
            Some((before, after)) => {
                marked.extend([plain(before), fact]);
                rest = after;
            }
            None => apart.extend([plain("\n"), fact]),
        }
    }
    marked.extend((!answer.is_empty()).then(|| plain(rest)));
    marked.extend(apart);
    marked
}

pub fn commands(evidence: &Evidence) -> Vec<Command<'_>> {
    let mut commands = Vec::new();
    for entry in evidence.entries() {
        let (Probe::Run(run), Observation::Steps(results)) = entry else { continue };
        let tree = match run {
            Run { on_base: true, .. } => "before the task",
            Run { patch, .. } if !patch.is_empty() => "on a changed copy, to test the tests",
            _ => "on the work",
        };
        for (step, result) in run.steps.iter().zip(results) {
            let ending = match result.end {
                End::Exit(status) => format!("exit {status}"),
                End::Signal(signal) => format!("signal {signal}"),
                End::Silent => "hung".into(),
                End::TimeLimit | End::MemoryLimit | End::ProcessLimit | End::OutputLimit => "over a limit".into(),
            };
            let is_surprising = result.end != End::Exit(0) && !run.on_base && run.patch.is_empty();
            commands.push(Command { command: &step.command, tree, ending, is_surprising, result });
        }
    }
    commands
}
