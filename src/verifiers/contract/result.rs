//! Reads a Result as data where it is JSON, YAML or `key: value` lines, and picks fields out of prose.

use super::types::{Field, Type};
use crate::event::task::{MAX_NESTING, depth, embedded_json};
use crate::pattern::re;
use serde_json::{Map, Value};

/// The YAML parser slows down on deep brackets, so text with more of them than this is not given to it.
const MAX_YAML_BRACKETS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Json,
    /// YAML or lines, where `12345` may well be text.
    Loose,
    Prose,
}

pub fn read(text: &str, fields: &[Field], has_schema: bool) -> (Value, Notation) {
    let fenced = re!(r"(?s)```[A-Za-z]*\s(.*?)```")
        .captures_iter(text)
        .last()
        .and_then(|found| found.get(1))
        .map(|it| it.as_str());
    let body = fenced.unwrap_or(text).trim_matches(|it: char| it == '`' || it == '\u{feff}' || it.is_whitespace());
    let braced = body.find('{').zip(body.rfind('}')).and_then(|(open, close)| body.get(open..=close));
    let names_a_field = |value: &Value| {
        depth(value) <= MAX_NESTING
            && (fields.iter().any(|field| value.get(&field.name).is_some()) || has_schema && value.is_object())
    };
    let json = embedded_json;
    let whole = json(body).filter(|value| value.is_object() || value.is_array() || has_schema);
    let is_a_line_of_data = re!(r"^(- )?[\w-]+ ?[:=]").is_match(body)
        && fields.iter().any(|field| body.trim_start_matches("- ").starts_with(&field.name));
    if let Some(value) =
        whole.or_else(|| braced.and_then(json).filter(|value| names_a_field(value) && !is_a_line_of_data))
    {
        return (value, Notation::Json);
    }
    let yaml = |text: &str| serde_norway::from_str::<Value>(text).ok();
    if body.matches(['[', '{']).count() <= MAX_YAML_BRACKETS {
        let lines = re!(r"(?m)^(?:[-*] +)?(?:\*\*|`)?([\w-]+)(?:\*\*|`)? ?(?::(?:\*\*)?(?: |$)|：|= ?)")
            .replace_all(body, "$1: ");
        let on_one_line = (!body.contains('\n'))
            .then(|| format!("{{{}}}", re!(r"[;,] *([\w-]+) ?[:=] ?").replace_all(&lines, ", $1: ")));
        let has_one_key = re!(r"[;,] *[\w-]+ ?[:=]").find(body).is_none();
        let candidates = [on_one_line.filter(|_| !has_one_key), Some(body.to_owned()), Some(lines.to_string())];
        if let Some(value) = candidates.into_iter().flatten().filter_map(|text| yaml(&text)).find(names_a_field) {
            return (as_written(value, fields, &lines), Notation::Loose);
        }
        // Lines that YAML refuses, such as a value with a colon in it.
        let pair = |line: &str| {
            line.split_once(": ").filter(|(key, _)| !key.contains(' ')).map(|(key, value)| {
                (key.to_owned(), yaml(value).filter(|it| !it.is_object()).unwrap_or_else(|| value.trim().into()))
            })
        };
        let pairs: Option<Map<String, Value>> =
            lines.lines().filter(|line| !line.trim().is_empty()).map(pair).collect();
        if let Some(value) = pairs.map(Value::Object).filter(names_a_field) {
            return (as_written(value, fields, &lines), Notation::Loose);
        }
    }
    (
        Value::Object(fields.iter().filter_map(|field| Some((field.name.clone(), in_prose(text, field)?))).collect()),
        Notation::Prose,
    )
}

/// YAML reads `1.10` as a number, and would lose a digit of a field that is text.
fn as_written(mut value: Value, fields: &[Field], lines: &str) -> Value {
    for field in fields.iter().filter(|field| field.kind == Type::Text) {
        let written =
            lines.split(['\n', ',', ';']).find_map(|line| line.trim().strip_prefix(&*field.name)?.strip_prefix(':'));
        if let Some((read, written)) = value.get_mut(&field.name).filter(|it| it.is_number()).zip(written) {
            *read = written.trim().into();
        }
    }
    value
}

/// The value that the prose gives right beside the field's name.
fn in_prose(text: &str, field: &Field) -> Option<Value> {
    let kind = if let Type::Union(kinds) = &field.kind { kinds.first()? } else { &field.kind };
    let lower = text.to_ascii_lowercase();
    let names = [field.name.to_ascii_lowercase(), field.name.to_ascii_lowercase().replace('_', " ")];
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let places = names
        .iter()
        .filter(|name| !name.is_empty())
        .flat_map(|name| lower.match_indices(name).map(|(at, _)| at..at + name.len()));
    let mut places = places
        .filter(|place| !text[..place.start].ends_with(is_part) && !text[place.end..].starts_with(is_part))
        .take(50);
    places.find_map(|place| {
        let following = re!(r#"^[`*"]*\s*(?:(:|=|→)|(is|was|of|are|were|came out|equals)(?: now)?\s)?\s*[`*]*(?:"([^"\n]*)"|([-\w€$][\w:+./@-]*(?:,[0-9]{3})*))"#).captures(&text[place.end..]);
        let is_linked = following.as_ref().is_some_and(|found| found.iter().skip(1).take(3).any(|it| it.is_some()));
        let word = following.and_then(|found| found.get(3).or(found.get(4))).map(|it| it.as_str().trim_end_matches(['.', ':']));
        let number = |word: &str| serde_json::from_str::<serde_json::Number>(&word.trim_start_matches(['€', '$']).replace(',', "")).ok().map(Value::Number);
        let before = || re!(r"(?:^|\s)(-?[0-9][0-9,]*(?:\.[0-9]+)?) $").captures(&text[text.ceil_char_boundary(place.start.saturating_sub(30))..place.start]).and_then(|found| number(&found[1]));
        match kind {
            Type::Natural | Type::Integer | Type::Number => word.and_then(number).or_else(before),
            Type::Bool => word.and_then(|word| word.to_lowercase().parse().ok()).map(Value::Bool),
            Type::Enum(members) => word.filter(|word| members.iter().any(|it| it == word) || word.len() > 1 && !word.contains(char::is_lowercase)).map(Value::from),
            Type::Date | Type::DateTime | Type::Uuid | Type::Duration => word.filter(|word| word.contains(|it: char| it.is_ascii_digit())).map(Value::from),
            Type::Text | Type::Any => word.filter(|word| !crate::verifiers::words::is_stop_word(word) && (is_linked && !word.ends_with("ed") || word.contains(|it: char| !it.is_lowercase()))).map(Value::from),
            _ => None,
        }
    })
}
