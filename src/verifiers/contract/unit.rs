//! Decides every point of one unit's contract.

use super::clause::{CONSTRAINT_SATISFACTION, Clause, FIELD_COVERAGE, PROSE_CLAUSE, Standing};
use super::conform;
use super::plan::Plan;
use super::predicate::{self, Scope};
use super::prose::{self, Account};
use super::result::{self, Notation};
use super::terms::{Condition, Terms};
use crate::event::evidence::{Asked, ask_all};
use crate::event::fault::Fault;
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::claims::quantity;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::{excerpt, has_identifier};
use serde_json::Value;
use std::borrow::Cow;

const MAX_CLAUSES: usize = 1000;

pub struct Work<'a> {
    pub terms: &'a Terms,
    pub input: &'a Value,
    /// Text is read as JSON, YAML, lines or prose.
    pub result: &'a Value,
    pub plan: Option<&'a Plan<'a>>,
    /// The workspace holds the project's files, and not the plan alone.
    pub has_project: bool,
}

pub fn check(case: &Case, work: &Work) -> Asked<Vec<Clause>> {
    let terms = work.terms;
    if terms.clauses.len() + terms.conditions.len() > MAX_CLAUSES {
        return Err(Fault::limit("contract", format!("more than {MAX_CLAUSES} clauses and predicates")).into());
    }
    if work.result.is_null()
        || work.result.as_str().is_some_and(|text| !text.contains(char::is_alphanumeric) && !text.contains(['{', '[']))
    {
        return Ok(vec![Clause::new(&FIELD_COVERAGE, "the Result", Standing::Violated, "it is empty")]);
    }
    let (data, notation) = match work.result.as_str() {
        Some(text) => Some(result::read(text, &terms.output, terms.schema.is_some()))
            .map(|(data, notation)| (Cow::Owned(data), notation)),
        None => None,
    }
    .unwrap_or((Cow::Borrowed(work.result), Notation::Json));
    let mut clauses = conform::fields(&terms.output, &data, notation);
    if let Some(schema) = &terms.schema {
        clauses
            .extend(conform::schema(schema, &data, notation).map_err(|cause| Fault::malformed("contract.B", cause))?);
    }
    let in_schema = terms.schema.iter().filter_map(|schema| schema["properties"].as_object()).flat_map(|it| it.keys());
    let declared: Vec<&String> = terms.output.iter().map(|field| &field.name).chain(in_schema).collect();
    let is_about_something_else = !declared.is_empty()
        && data.as_object().is_some_and(|given| {
            (notation == Notation::Prose || !given.is_empty()) && !declared.iter().any(|name| given.contains_key(*name))
        });
    if is_about_something_else && clauses.iter().all(|clause| clause.standing <= Standing::Met) {
        clauses.push(Clause::new(&FIELD_COVERAGE, "the Result", Standing::Undecided, "it has none of B's fields"));
    }
    let mut in_prose: Vec<&str> = terms.clauses.iter().map(String::as_str).collect();
    let mut scope = Scope {
        input: (work.input, &terms.input),
        result: (&data, &terms.output),
        is_of_input: false,
        now: case.time,
        seen: vec![],
        steps: 0,
    };
    let mut unread = Vec::new();
    for condition in &terms.conditions {
        let clause = |standing, because| Clause::new(&CONSTRAINT_SATISFACTION, &condition.text, standing, because);
        (scope.is_of_input, scope.seen) = (condition.is_of_input, vec![]);
        let parsed = predicate::parse(&condition.text, &|name| scope.is_field(name))
            .map_err(|error| format!("it cannot be read at {}", error.explain(&condition.text, 1)));
        let is_read = parsed.is_ok();
        match parsed.and_then(|predicate| scope.holds(&predicate)) {
            Ok(holds) => {
                clauses.push(clause(if holds { Standing::Met } else { Standing::Violated }, scope.seen.join(", ")))
            }
            Err(why) => match other_units(work.plan, &condition.text) {
                Some((standing, because)) => clauses.push(clause(standing, because)),
                None if !constrains_the_result(work, condition, &scope) => {
                    clauses.push(clause(Standing::Noted, "a circumstance, which is not checked".into()))
                }
                None if notation == Notation::Prose && !(is_read && terms.is_typed()) => in_prose.push(&condition.text),
                None if is_read => clauses.push(clause(Standing::Undecided, why)),
                None => unread.push(clause(Standing::Undecided, why)),
            },
        }
    }
    if in_prose.is_empty() && case.settings.judge.is_none() {
        clauses.extend(unread);
        return Ok(clauses);
    }

    let text = work.result.as_str().map_or_else(|| Cow::Owned(format!("{:#}", work.result)), Cow::Borrowed);
    let statements =
        prose::statements(&if work.result.is_object() { as_lines(work.result).into() } else { text.clone() });
    let account = Account::new(&text, &statements);
    let decide =
        |may_ask| ask_all(in_prose.iter().map(|text| prose::decide(case, &account, text, work.has_project, may_ask)));
    let mut decisions = decide(false)?;
    let has_failed = decisions
        .iter()
        .map(|(standing, _)| *standing)
        .chain(clauses.iter().map(|it| it.standing))
        .any(|it| it == Standing::Violated);
    if !has_failed {
        // What code could not read, or could not find in prose, is left to the judge.
        let (open, settled): (Vec<Clause>, _) = clauses.into_iter().partition(|it| {
            it.standing == Standing::Undecided && notation == Notation::Prose && std::ptr::eq(it.rule, &FIELD_COVERAGE)
        });
        let judged = ask_all(
            open.into_iter().chain(std::mem::take(&mut unread)).map(|clause| by_the_judge(case, work, &text, clause)),
        );
        let again = if decisions.iter().any(|(standing, _)| *standing == Standing::Undecided) {
            decide(true)
        } else {
            Ok(decisions)
        };
        (clauses, decisions) = ([settled, judged?].concat(), again?);
    }
    clauses.extend(unread);
    clauses.extend(
        in_prose
            .iter()
            .zip(decisions)
            .map(|(text, (standing, because))| Clause::new(&PROSE_CLAUSE, *text, standing, because)),
    );
    Ok(clauses)
}

fn as_lines(result: &Value) -> String {
    let line = |(key, value): (&String, &Value)| {
        format!("- {}: {}\n", key.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    result.as_object().into_iter().flatten().map(line).collect()
}

fn by_the_judge(case: &Case, work: &Work, result: &str, clause: Clause) -> Asked<Clause> {
    let material =
        if work.input.is_null() { result.to_owned() } else { format!("Input: {:#}\nResult: {result}", work.input) };
    let (standing, answer) = match case.opinion(
        "the input and result of a unit of work",
        &format!("The result meets this requirement: {}", clause.text),
        &material,
    )? {
        Opinion::Supported(answer) => (Standing::Met, answer),
        Opinion::Contradicted(answer) => (Standing::Violated, answer),
        _ => return Ok(clause),
    };
    Ok(Clause {
        standing,
        because: format!("the judge quotes \"{}\": {}", excerpt(&answer.quote, 240), excerpt(&answer.reason, 200)),
        ..clause
    })
}

/// "U1 and U4 complete" is checked against the plan.
fn other_units(plan: Option<&Plan>, text: &str) -> Option<(Standing, String)> {
    let found = re!(r"(?i)^((?:(?:u|units? ?)?[0-9]+(?:, | and | & )?)+) (?:is |are |has been )?(?:complete|completed|done|finished)\.?$").captures(text).filter(|_| text.starts_with(['u', 'U']))?;
    let numbers =
        found[1].split(|letter: char| !letter.is_ascii_digit()).filter_map(|number| number.parse::<usize>().ok());
    let units: Vec<_> = numbers.map(|number| plan?.units.get(number.checked_sub(1)?)).collect::<Option<_>>()?;
    Some(match units.iter().find(|unit| unit.status != "COMPLETED") {
        Some(unit) => (Standing::Violated, format!("unit {} is {}", unit.index, unit.status)),
        None => (Standing::Noted, "the plan shows it".into()),
    })
}

/// Whether a part of P that could not be evaluated may be about the result, and so must not be passed over.
fn constrains_the_result(work: &Work, condition: &Condition, scope: &Scope) -> bool {
    let text = &condition.text;
    let names_a_field = text
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .any(|word| word.len() > 1 && scope.is_field(word) && has_identifier(text, word));
    let is_formal = re!(r"[=≠≤≥<>∈∀∃∧∨⟹]| matches ").is_match(text) && !text.contains("is assumed");
    let is_circumstance = re!(r"(?i)(available|running|reachable|installed|configured|complete|granted|at hand|exists?|is up|online|loaded|approved|ready|frozen|queryable|assumed|access|signed off|been \w+ed|received|is open)").is_match(text);
    let has_a_limit = quantity::find(text).iter().any(|it| it.bound.admits(0.0, 0.0).is_some());
    let is_a_demand =
        re!(r"(?i)(?-u:\b)(must|shall|should|may not|never|result|output)(?-u:\b)|必须|不得").is_match(text);
    let is_the_result =
        |word: &str| matches!(word, "result" | "output") || work.terms.output.iter().any(|it| it.name == word);
    let limits_the_result = has_a_limit && text.split_whitespace().any(is_the_result);
    condition.is_binding
        || is_formal
        || limits_the_result
        || !is_circumstance
            && (names_a_field || has_a_limit || is_a_demand || work.plan.is_none() && work.terms.is_typed())
        || names_a_field && is_a_demand && !condition.is_of_input
}
