//! Checks a unit's Result against its contract: fields, types and constraints.

mod clause;
mod conform;
pub mod log;
pub mod plan;
pub mod predicate;
mod prose;
mod report;
mod result;
mod stage;
mod terms;
pub mod types;
mod unit;

pub use clause::{Clause, RULES};
pub use report::Report;

use super::Case;
use crate::event::evidence::{Asked, Edit, PlanEdit, UnitState, ask_all};
use crate::event::fault::{self, Fault};
use crate::event::run::Splice;
use crate::event::task::{kind_of, parse_field};
use crate::event::{Judgment, Outcome, Verifier};
use clause::{Standing, TYPE_CONFORMANCE};
use plan::{Plan, Unit};
use serde::Deserialize;
use serde_json::Value;
use terms::Terms;
use unit::Work;

const PLANS: &str = ".gem-squared/work-plan";
pub const LOGS: &str = ".gem-squared/verify-work-logs";

#[derive(Deserialize)]
struct Input {
    project_slug: Option<String>,
    wp_path: Option<String>,
    work_title: Option<String>,
    unit_index: Option<usize>,
}

/// One unit, decided.
struct Verified {
    index: usize,
    title: String,
    at: String,
    expected: String,
    actual: String,
    clauses: Vec<Clause>,
    outcome: Outcome,
}

impl Verified {
    fn new(case: &Case, index: usize, title: &str, at: String, clauses: Vec<Clause>) -> Self {
        let mut unit = Self {
            index,
            title: title.into(),
            at,
            expected: String::new(),
            actual: String::new(),
            clauses,
            outcome: Outcome::Unsure,
        };
        let checked_something = unit.clauses.iter().any(|clause| clause.standing != Standing::Noted);
        unit.outcome = case.outcome(&unit.notes()).max(if checked_something { Outcome::Pass } else { Outcome::Unsure });
        unit
    }

    fn state(&self) -> &'static str {
        if self.outcome == Outcome::Unsure { "FAILURE (unconfirmed)" } else { Verifier::Contract.word(self.outcome) }
    }
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    let input: Input = parse_field(case.data, "")?;
    match &case.data["contract"] {
        Value::Null => of_plan(case, input),
        contract => {
            let report = Report { project_slug: input.project_slug, mode: "SINGLE", ..Report::default() };
            Ok(report::judgment(case, &[inline(case, contract)?], report))
        }
    }
}

/// Each unit's title and clauses, for a person.
pub fn explain(case: &Case) -> Asked<Vec<(String, Vec<Clause>)>> {
    let input: Input = parse_field(case.data, "")?;
    let units = match &case.data["contract"] {
        Value::Null => {
            let (path, text) = read_plan(case, &input)?;
            let (plan, has_project) = (Plan::parse(text), has_project(case, &path)?);
            ask_all(
                select(&plan, input.unit_index)?.iter().map(|unit| verify_unit(case, &plan, unit, &path, has_project)),
            )?
        }
        contract => vec![inline(case, contract)?],
    };
    Ok(units.into_iter().map(|unit| (unit.title, unit.clauses)).collect())
}

fn timestamp(case: &Case) -> String {
    case.time.format("%FT%TZ").to_string()
}

fn inline(case: &Case, contract: &Value) -> Asked<Verified> {
    let written = |part: &Value| match part {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().filter_map(Value::as_str).map(|item| format!("- {item}\n")).collect()
        }
        other => other.to_string(),
    };
    let terms = match contract {
        Value::String(text) => stage::parse(text).map_err(|cause| Fault::malformed("contract", cause))?,
        Value::Object(parts) if parts.get("B").is_some_and(|b| !b.is_null()) => {
            let p: Vec<&str> = match &contract["P"] {
                Value::Null => vec![],
                Value::String(text) => vec![text],
                list => parse_field(list, "contract.P")?,
            };
            Terms::read(&written(&contract["A"]), &written(&contract["B"]), &p, 1)
                .map_err(|cause| Fault::malformed("contract.B", cause))?
        }
        Value::Object(_) => return Err(Fault::malformed("contract.B", "missing: say what the result must be").into()),
        other => {
            return Err(Fault::malformed(
                "contract",
                format!("expected {{A, B, P}} or a stage contract's text, found {}", kind_of(other)),
            )
            .into());
        }
    };
    let work = Work {
        terms: &terms,
        input: &case.data["input"],
        result: &case.data["result"],
        plan: None,
        has_project: !case.data["workspace"].is_null(),
    };
    Ok(Verified::new(case, 1, "inline", "result".into(), unit::check(case, &work)?))
}

fn unmet(at: &str, cause: impl AsRef<str>, fix: &str) -> Fault {
    Fault::new(&fault::PRECONDITION, at, cause, fix)
}

fn of_plan(case: &Case, input: Input) -> Asked<Judgment> {
    if input.project_slug.is_none() {
        return Err(Fault::malformed("project_slug", "missing").into());
    }
    if case.data["workspace"].is_null() {
        return Err(Fault::malformed("workspace", "missing: it holds the work plan").into());
    }
    let (path, text) = read_plan(case, &input)?;
    let plan = Plan::parse(text);
    let units = select(&plan, input.unit_index)?;
    let stem = path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or(&*path, |(stem, _)| stem);
    let id = plan.id.filter(|id| id.len() < 200).unwrap_or(stem);
    let log_path = format!("{LOGS}/{id}.md");
    let (has_project, old_log) = (has_project(case, &path), case.evidence.file(&log_path));
    let (has_project, old_log) = (has_project?, old_log?);
    let verified = ask_all(units.iter().map(|unit| verify_unit(case, &plan, unit, &path, has_project)))?;

    let state = |(unit, verified): (&&Unit, &Verified)| {
        let was_success = verified.outcome == Outcome::Unsure
            && unit.raw("state").lines().next().is_some_and(|state| state.to_uppercase().contains("SUCCESS"));
        UnitState {
            index: unit.index,
            judged: unit.digest(),
            state: if was_success { "FAILURE (unconfirmed; was SUCCESS)" } else { verified.state() }.into(),
        }
    };
    let (time, is_batch) = (timestamp(case), input.unit_index.is_none());
    let overall = Verifier::Contract.word(report::overall(&verified));
    let edit = PlanEdit {
        path: path.clone(),
        units: units.iter().zip(&verified).map(state).collect(),
        log_path: log_path.clone(),
        log_header: log::header(id, plan.title, &time),
        log_section: if is_batch {
            log::batch(&verified, overall, plan.units.len() - units.len())
        } else {
            log::section(&verified[0], Some(&time))
        },
        overwrite: is_batch,
    };
    let mode = if is_batch { "BATCH" } else { "SINGLE" };
    let report = Report {
        project_slug: input.project_slug,
        wp_path: Some(path.clone()),
        wp_id: Some(id.into()),
        mode,
        log_path: Some(log_path.clone()),
        ..Report::default()
    };
    let mut judgment = report::judgment(case, &verified, report);
    let rewritten = Splice::apply(text.as_bytes(), &plan.set_states(&edit.units).unwrap_or_default());
    judgment.outputs.files = [
        (path, String::from_utf8_lossy(&rewritten).into_owned()),
        (log_path, log::after(&edit, old_log.map(|file| &*file.text))),
    ]
    .into();
    judgment.edits.push(Edit::Plan(edit));
    Ok(judgment)
}

fn read_plan<'a>(case: &Case<'a>, input: &Input) -> Asked<(String, &'a str)> {
    let path = find_plan(case, input)?;
    let text = case.evidence.file(&path)?.filter(|file| !file.unread).map(|file| &*file.text);
    let text = text.ok_or_else(|| {
        unmet("wp_path", format!("{path} is not a text file of at most 4 MiB"), "Name the work plan's Markdown file.")
    })?;
    Ok((path, text))
}

/// Whether the workspace holds the work too, and not the plan alone.
fn has_project(case: &Case, plan_path: &str) -> Asked<bool> {
    Ok(plan_path.starts_with(PLANS) && !case.evidence.search(&["[!.]*", "[!.]*/*"], None)?.is_empty())
}

fn find_plan(case: &Case, input: &Input) -> Asked<String> {
    use super::code::paths;
    if let Some(path) = &input.wp_path {
        let found = paths::first_present(case.evidence, &paths::candidates(path, "", "wp_path")?)?;
        return Ok(found.ok_or_else(|| {
            unmet("wp_path", format!("there is no work plan at {path}"), "Give its path inside the workspace.")
        })?);
    }
    let wanted = input
        .work_title
        .as_deref()
        .ok_or_else(|| Fault::malformed("wp_path", "missing: give wp_path, work_title or an inline contract"))?;
    let plain =
        |text: &str| super::claims::text::tokens(text).into_iter().map(|token| token.term + " ").collect::<String>();
    let paths = case.evidence.search(&[format!("{PLANS}/*.[mM][dD]")], None)?;
    let files = ask_all(paths.iter().map(|path| case.evidence.file(path)))?;
    let plans: Vec<(&String, Plan)> =
        paths.iter().zip(files).filter_map(|(path, file)| Some((path, Plan::parse(&file?.text)))).collect();
    let sought = plain(wanted);
    let is_exact = |(_, plan): &&(&String, Plan)| {
        plain(plan.title) == sought || plan.id.is_some_and(|id| id.eq_ignore_ascii_case(wanted.trim()))
    };
    let is_part = |(_, plan): &&(&String, Plan)| {
        !sought.is_empty()
            && format!(" {}", plain(&format!("{} {}", plan.id.unwrap_or_default(), plan.title)))
                .contains(&format!(" {sought}"))
    };
    let matches: Vec<_> = plans
        .iter()
        .filter(|plan| if plans.iter().any(|it| is_exact(&it)) { is_exact(plan) } else { is_part(plan) })
        .collect();
    let listed = |plans: Vec<&(&String, Plan)>| {
        plans.iter().take(20).map(|(path, plan)| format!("{path} ({})", plan.title)).collect::<Vec<_>>().join(", ")
    };
    let cause = match matches[..] {
        [(path, _)] => return Ok((*path).clone()),
        [] => format!("no plan in {PLANS} matches {wanted:?}; there are: {}", listed(plans.iter().collect())),
        _ => format!("several plans match {wanted:?}: {}", listed(matches)),
    };
    Err(unmet("work_title", cause, "Give wp_path, or a title that only one plan has.").into())
}

fn select<'p, 'a>(plan: &'p Plan<'a>, unit_index: Option<usize>) -> Result<Vec<&'p Unit<'a>>, Fault> {
    let wait = "Send the event again when the work is completed.";
    let standing = |unit: &Unit| {
        format!("unit {} is {}", unit.index, if unit.status.is_empty() { "without a STATUS" } else { &unit.status })
    };
    if let Some(index) = unit_index {
        let missing = || {
            unmet(
                "unit_index",
                format!("there is no unit {index}; the plan has {}", plan.units.len()),
                "Count units from 1.",
            )
        };
        let unit = index.checked_sub(1).and_then(|at| plan.units.get(at)).ok_or_else(missing)?;
        return if unit.status == "COMPLETED" {
            Ok(vec![unit])
        } else {
            Err(unmet("unit_index", standing(unit) + ", not COMPLETED", wait))
        };
    }
    if let Some(unit) = plan.units.iter().find(|unit| !matches!(&*unit.status, "COMPLETED" | "ABORTED")) {
        return Err(unmet("wp_path", format!("WP not ready for batch verification: {}", standing(unit)), wait));
    }
    let completed: Vec<&Unit> = plan.units.iter().filter(|unit| unit.status == "COMPLETED").collect();
    let none = || {
        unmet(
            "wp_path",
            "the plan has no completed unit",
            "A unit starts with a heading such as `### 1. Title | STATUS: COMPLETED`.",
        )
    };
    Some(completed).filter(|completed| !completed.is_empty()).ok_or_else(none)
}

fn verify_unit(case: &Case, plan: &Plan, unit: &Unit, path: &str, has_project: bool) -> Asked<Verified> {
    let [a, b, p, acceptance, result] = ["a", "b", "p", "acceptance", "result"].map(|label| unit.value(label));
    let mut clauses = match Terms::read(&a, &b, &[&p], unit.line("b")) {
        Ok(mut terms) => {
            terms.clauses.extend(prose::clauses::split(&acceptance));
            // An A that gives values, not types, is the unit's input.
            let input = if types::looks_typed(&a) { Value::Null } else { result::read(&a, &terms.input, false).0 };
            unit::check(
                case,
                &Work {
                    terms: &terms,
                    input: &input,
                    result: &Value::String(result.clone()),
                    plan: Some(plan),
                    has_project,
                },
            )?
        }
        Err(cause) => {
            vec![Clause::new(&TYPE_CONFORMANCE, "B", Standing::Undecided, format!("it cannot be read at {cause}"))]
        }
    };
    if unit.repeats_a_label {
        let cause = "it has a second B or P; give each unit a heading such as `### 2. Title | STATUS: COMPLETED`";
        clauses.push(Clause::new(&TYPE_CONFORMANCE, "the unit", Standing::Undecided, cause));
    }
    let verified = Verified::new(case, unit.index, unit.title, format!("{path}:{}", unit.line("result")), clauses);
    Ok(Verified {
        expected: if acceptance.is_empty() { b } else { format!("{b}\n\nAcceptance:\n{acceptance}") },
        actual: result,
        ..verified
    })
}
