//! The verification log: SINGLE appends a section, BATCH writes it anew.

use super::Verified;
use crate::event::Outcome;
use crate::event::evidence::PlanEdit;

pub fn header(id: &str, title: &str, time: &str) -> String {
    format!("# Verification Log: {id}\n**WP:** {title} | **Verified:** {time}\n")
}

/// `time` is given where the section stands alone.
pub(super) fn section(unit: &Verified, time: Option<&str>) -> String {
    // An agent's text must not pass for a heading of the log.
    let quoted = |text: &str| {
        text.lines()
            .map(|line| if line.starts_with('#') { format!("\\{line}\n") } else { format!("{line}\n") })
            .collect::<String>()
    };
    let judgment: String =
        unit.clauses.iter().map(|clause| format!("- {}\n", clause.describe().replace('\n', " "))).collect();
    format!(
        "\n## Unit {}: {} — {}{}\n\n### CONTRACT.B (expected)\n{}\n### Result (actual)\n{}\n### Judgment\n{judgment}",
        unit.index,
        unit.title,
        unit.state(),
        time.map_or(String::new(), |time| format!(" (verified {time})")),
        quoted(&unit.expected),
        quoted(&unit.actual),
    )
}

pub(super) fn batch(units: &[Verified], overall: &str, skipped: usize) -> String {
    let count = |outcome| units.iter().filter(|unit| unit.outcome == outcome).count();
    let sections: String = units.iter().map(|unit| section(unit, None)).collect();
    format!(
        "**Overall:** {overall} | **Units verified:** {} | **Skipped (ABORTED):** {skipped}\n{sections}\n## Summary\n{} met their contracts, {} did not, and {} could not be confirmed.\n",
        units.len(),
        count(Outcome::Pass),
        count(Outcome::Fail),
        count(Outcome::Unsure),
    )
}

/// The log after the edit. Applying it twice changes nothing more.
pub fn after(edit: &PlanEdit, before: Option<&str>) -> String {
    match before.filter(|log| !edit.overwrite && !log.trim().is_empty()) {
        None => format!("{}{}", edit.log_header, edit.log_section),
        Some(log) if log.contains(&edit.log_section) => log.to_owned(),
        Some(log) => {
            let (sections, summary) = log.split_at(log.rfind("\n## Summary").unwrap_or(log.len()));
            format!("{sections}{}{}{summary}", if sections.ends_with('\n') { "" } else { "\n" }, edit.log_section)
        }
    }
}
