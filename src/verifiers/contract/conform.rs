//! Field coverage and type conformance, against typed fields or a JSON Schema.

use super::clause::{CONSTRAINT_SATISFACTION, Clause, FIELD_COVERAGE, Standing, TYPE_CONFORMANCE};
use super::predicate::{decimal, moment};
use super::result::Notation;
use super::types::{Field, Type};
use crate::pattern::re;
use crate::verifiers::words::excerpt;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

/// A long list that is wrong throughout needs no more findings than this.
const MAX_PROBLEMS: usize = 50;

pub fn fields(fields: &[Field], result: &Value, notation: Notation) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for field in fields {
        let before = clauses.len();
        check_field(field, result, &field.name, notation, &mut clauses);
        if clauses.len() == before {
            let because = result.get(&field.name).map_or("optional, and absent".into(), shown);
            clauses.push(Clause::new(
                &TYPE_CONFORMANCE,
                format!("{}: {}", field.name, describe(&field.kind)),
                Standing::Met,
                because,
            ));
        }
    }
    clauses
}

pub fn shown(value: &Value) -> String {
    excerpt(&value.to_string(), 120)
}

fn check_field(field: &Field, record: &Value, path: &str, notation: Notation, problems: &mut Vec<Clause>) {
    let missing = |standing, because| {
        Clause::new(&FIELD_COVERAGE, format!("{path}: {}", describe(&field.kind)), standing, because)
    };
    match record.get(&field.name) {
        None | Some(Value::Null) if field.kind.is_optional() => {}
        None if notation == Notation::Prose => {
            problems.push(missing(Standing::Undecided, "the Result gives no value for it"))
        }
        None => problems.push(missing(Standing::Violated, "missing from the Result")),
        Some(Value::Null) => problems.push(missing(Standing::Violated, "null in the Result")),
        Some(value) => check(&field.kind, value, path, notation, problems),
    }
}

fn check(kind: &Type, value: &Value, path: &str, notation: Notation, problems: &mut Vec<Clause>) {
    let problem =
        |standing, because| Clause::new(&TYPE_CONFORMANCE, format!("{path}: {}", describe(kind)), standing, because);
    let text = value.as_str().unwrap_or_default();
    let is_whole = || {
        value.is_number()
            && decimal(value)
                .map_or_else(|| value.as_f64().is_some_and(|it| it.fract() == 0.0), |number| number.is_integer())
    };
    let fits = match (kind, value) {
        _ if problems.len() >= MAX_PROBLEMS && problems.iter().rev().any(|it| it.standing == Standing::Violated) => {
            true
        }
        (Type::Record(fields), Value::Object(_)) => {
            return fields
                .iter()
                .for_each(|field| check_field(field, value, &format!("{path}.{}", field.name), notation, problems));
        }
        (Type::List(item), Value::Array(items)) => {
            return items
                .iter()
                .enumerate()
                .for_each(|(index, value)| check(item, value, &format!("{path}[{index}]"), notation, problems));
        }
        (Type::Tuple(kinds), Value::Array(items)) if kinds.len() == items.len() => {
            return kinds.iter().zip(items).enumerate().for_each(|(index, (kind, value))| {
                check(kind, value, &format!("{path}[{index}]"), notation, problems)
            });
        }
        (Type::Union(kinds), _) => {
            let attempt = |kind| {
                let mut own = Vec::new();
                check(kind, value, path, notation, &mut own);
                own
            };
            return problems.extend(
                kinds.iter().map(attempt).min_by_key(|own| own.iter().map(|it| it.standing).max()).unwrap_or_default(),
            );
        }
        (Type::Unknown(name), _) if problems.len() < MAX_PROBLEMS => {
            return problems.push(problem(Standing::Undecided, format!("{name} is not a type that can be checked")));
        }
        (Type::Any | Type::Unknown(_), _) => true,
        (Type::Text, _) => value.is_string() || notation != Notation::Json && (value.is_number() || value.is_boolean()),
        (Type::Natural, _) => is_whole() && value.as_f64().is_some_and(|it| it >= 0.0),
        (Type::Integer, _) => is_whole(),
        (Type::Number, _) => value.is_number(),
        (Type::Bool, _) => {
            value.is_boolean() || notation == Notation::Loose && matches!(&*text.to_lowercase(), "yes" | "no")
        }
        (Type::Date, _) => text.len() == 10 && moment(text).is_some(),
        (Type::DateTime, _) => text.len() > 10 && moment(text).is_some(),
        (Type::Uuid, _) => text.len() == 36 && uuid::Uuid::try_parse(text).is_ok(),
        (Type::Duration, _) => {
            value.as_f64().is_some_and(|it| it >= 0.0)
                || humantime::parse_duration(text).is_ok()
                || re!(r"^P([0-9.]+[YMWD])+$|^P([0-9.]+[YMWD])*T([0-9.]+[HMS])+$|^[0-9]+:[0-5][0-9](:[0-5][0-9])?$")
                    .is_match(text)
        }
        (Type::Object, _) => value.is_object(),
        (Type::Null, _) => value.is_null(),
        (Type::Enum(members), Value::String(_)) => members.iter().any(|member| member == text),
        (Type::Enum(members), _) => members.iter().any(|member| {
            value.as_bool().is_some_and(|truth| member.parse() == Ok(truth))
                || decimal(value).is_some_and(|number| member.parse() == Ok(number))
        }),
        _ => false,
    };
    if !fits {
        // A word picked out of prose may be the wrong word.
        let is_sure = notation != Notation::Prose || value.is_number() || matches!(kind, Type::Enum(_));
        problems.push(problem(
            if is_sure { Standing::Violated } else { Standing::Undecided },
            format!("the Result has {}", shown(value)),
        ));
    }
}

fn describe(kind: &Type) -> String {
    let joined = |kinds: &[Type], by| kinds.iter().take(20).map(describe).collect::<Vec<_>>().join(by);
    match kind {
        Type::Natural => "a whole number from 0".into(),
        Type::List(item) => format!("a list of {}", describe(item)),
        Type::Tuple(kinds) => format!("({})", joined(kinds, ", ")),
        Type::Union(kinds) => joined(kinds, " or "),
        Type::Enum(members) => format!("one of {{{}}}", members[..members.len().min(20)].join(", ")),
        Type::Record(_) => "record".into(),
        Type::Unknown(name) => name.clone(),
        plain => format!("{plain:?}").to_lowercase(),
    }
}

/// An error if the schema itself is wrong. References to other documents are never fetched.
pub fn schema(schema: &Value, result: &Value, notation: Notation) -> Result<Vec<Clause>, String> {
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(schema)
        .map_err(|error| format!("not a usable JSON Schema, at {}: {error}", error.instance_path()))?;
    if notation == Notation::Prose {
        return Ok(vec![Clause::new(
            &FIELD_COVERAGE,
            "the JSON Schema",
            Standing::Undecided,
            "the Result is prose, not data",
        )]);
    }
    let clause = |error: jsonschema::ValidationError| {
        let rule = match error.kind() {
            ValidationErrorKind::Required { .. } => &FIELD_COVERAGE,
            ValidationErrorKind::Type { .. }
            | ValidationErrorKind::Enum { .. }
            | ValidationErrorKind::Format { .. } => &TYPE_CONFORMANCE,
            _ => &CONSTRAINT_SATISFACTION,
        };
        Clause::new(
            rule,
            format!("result{}", error.instance_path()),
            Standing::Violated,
            excerpt(&error.to_string(), 240),
        )
    };
    let problems: Vec<Clause> = validator.iter_errors(result).take(MAX_PROBLEMS).map(clause).collect();
    Ok(if problems.is_empty() {
        vec![Clause::new(&TYPE_CONFORMANCE, "the JSON Schema", Standing::Met, "the Result is valid")]
    } else {
        problems
    })
}
