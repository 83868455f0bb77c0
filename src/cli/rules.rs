//! `umpired rules`, and docs/rules.md from the same text.

use super::print::{BOLD, DIM};
use super::status::Status;
use crate::verifiers::catalogue;
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    /// A rule to explain, such as dispatch/atomicity, or a verifier whose rules to list
    name: Option<String>,
}

pub(super) fn run(args: Args) -> anyhow::Result<Status> {
    let wanted = args.name.map(|name| name.to_lowercase().replace('-', "_").replace('.', "/"));
    let mut out = anstream::stdout().lock();
    let mut found = false;
    for (group, rule) in catalogue() {
        let (id, severity) = (format!("{group}/{}", rule.name), rule.severity.name());
        match wanted.as_deref() {
            Some(name) if name == id || name == rule.name => {
                writeln!(out, "{BOLD}{id}{BOLD:#} {DIM}{severity}{DIM:#}\n\n{}\n", rule.doc)?
            }
            Some(name) if name != group => continue,
            _ => writeln!(out, "{BOLD}{id:<30}{BOLD:#} {DIM}{severity:<8}{DIM:#} {}", rule.summary())?,
        }
        found = true;
    }
    anyhow::ensure!(found, "there is no rule `{}`; `umpired rules` lists them", wanted.unwrap_or_default());
    Ok(Status::Passed)
}

pub fn markdown() -> String {
    let mut page = String::from(
        "# Rules\n\nGenerated from the rules' source; `umpired rules NAME` prints the same text. \
         Set `rules.<verifier>.<rule>` to `off`, `info`, `warning` or `critical` to change a severity.\n",
    );
    let mut seen = Vec::new();
    for (_, rule) in catalogue() {
        if !seen.iter().any(|other| std::ptr::eq(*other, rule)) {
            let ids: Vec<String> = catalogue()
                .filter(|(_, it)| std::ptr::eq(*it, rule))
                .map(|(group, _)| format!("{group}/{}", rule.name))
                .collect();
            page += &format!("\n## {}\n\nDefault: {}. {}\n", ids.join(", "), rule.severity.name(), rule.doc);
            seen.push(rule);
        }
    }
    page
}
