//! Brings a verdict's report, outputs and write-backs into line with a person's ruling.

use super::contract::{log, plan::Plan};
use crate::event::evidence::Edit;
use crate::event::run::Splice;
use crate::event::verdict::Verdict;
use crate::event::{Next, Outcome, Verifier};
use serde_json::Value;

/// The findings stay: they are what the person overruled. `data` is the task's input.
pub fn overrule(verdict: &mut Verdict, edits: &mut [Edit], data: &Value) {
    let (Some(verifier), Some(ruling)) = (Verifier::named_by(&verdict.verifier), verdict.overruled.clone()) else {
        return;
    };
    let (word, passes) = (verifier.word(verdict.outcome), verdict.outcome == Outcome::Pass);
    let mut report = verdict.read_report();
    if verifier == Verifier::Dispatch && report["status"] != word {
        report = super::dispatch::overruled_report(data, (!passes).then_some(&ruling.reason)).unwrap_or(report);
    }
    let recommendation = if passes { "PROCEED" } else { "BLOCK" };
    for (key, value) in
        [("verdict", word), ("status", word), ("overall_state", word), ("recommendation", recommendation)]
    {
        if let Some(old) = report.get_mut(key) {
            *old = value.into();
        }
    }
    // Passing a plan passes every unit. Failing it does not say which, so only a lone unit changes.
    let units = report.get_mut("unit_results").and_then(Value::as_array_mut).filter(|units| passes || units.len() == 1);
    let changes_units = units.is_some();
    units.into_iter().flatten().for_each(|unit| unit["state"] = word.into());

    if report["mode"] == "BATCH" {
        verdict.next = if passes { Next::Archive } else { Next::Review };
    }
    let outputs = verdict.outputs.get_or_insert_default();
    if verifier == Verifier::Grounding {
        outputs.user_output = data["executor_final_answer"].as_str().filter(|_| passes).map(str::to_owned);
        outputs.retry_context.take_if(|_| passes);
    }
    for edit in edits {
        match edit {
            Edit::Report { path, text } => {
                *text = format!("{report:#}\n");
                outputs.files.insert(path.clone(), text.clone());
            }
            Edit::Plan(edit) => {
                for unit in edit.units.iter_mut().filter(|_| changes_units) {
                    unit.state = format!("{word} (overruled)");
                }
                let one_line = |text: &str| text.replace(['\n', '\r'], " ");
                let (by, reason, revision) = (one_line(&ruling.by), one_line(&ruling.reason), verdict.record.revision);
                edit.log_section = format!("\n## Overruled: {word} (revision {revision})\nBy {by}: {reason}\n");
                edit.overwrite = false;
                if let Some(plan) = outputs.files.get_mut(&edit.path) {
                    let splices = Plan::parse(plan).set_states(&edit.units).unwrap_or_default();
                    *plan = String::from_utf8_lossy(&Splice::apply(plan.as_bytes(), &splices)).into_owned();
                }
                if let Some(old) = outputs.files.get_mut(&edit.log_path) {
                    *old = log::after(edit, Some(old));
                }
            }
        }
    }
    verdict.report = serde_json::value::to_raw_value(&report).ok();
}
