//! A contract's terms, from any of the ways to write them.

use super::prose::clauses;
use super::types::{self, Field, Type};
use crate::event::task::embedded_json;
use crate::pattern::re;
use serde_json::Value;

const MAX_LINE_BYTES: usize = 16_384;

#[derive(Default)]
pub struct Terms {
    pub input: Vec<Field>,
    pub output: Vec<Field>,
    pub schema: Option<Value>,
    /// What B and its acceptance points say in prose.
    pub clauses: Vec<String>,
    pub conditions: Vec<Condition>,
}

/// One part of P.
#[derive(Clone)]
pub struct Condition {
    pub text: String,
    /// A bare name in it is the input's field first.
    pub is_of_input: bool,
    /// It is known to be about the result, so it cannot be merely noted.
    pub is_binding: bool,
}

fn is_schema(value: &Value) -> bool {
    let has_keywords =
        ["properties", "items", "minimum", "maximum", "pattern", "enum"].iter().any(|key| value.get(key).is_some())
            || value["required"].is_array();
    value.get("$schema").is_some()
        || value["properties"].is_object()
        || value["type"].is_string() && has_keywords
        || ["$ref", "oneOf", "anyOf", "allOf"].iter().any(|key| value.get(key).is_some())
}

impl Terms {
    /// `first_line` is that of B in its file, for errors.
    pub fn read(a: &str, b: &str, p: &[&str], first_line: usize) -> Result<Self, String> {
        if let Some(long) = p.iter().flat_map(|text| text.lines()).find(|line| line.len() > MAX_LINE_BYTES) {
            return Err(format!("P: a line of {} bytes, where the limit is {MAX_LINE_BYTES}", long.len()));
        }
        let conditions = p.iter().flat_map(|text| conditions(text)).map(|text| Condition {
            text,
            is_of_input: false,
            is_binding: false,
        });
        let mut terms =
            Self { input: types::record(a).unwrap_or_default(), conditions: conditions.collect(), ..Self::default() };
        if let Some(schema) = embedded_json(b).filter(is_schema) {
            return Ok(Self { schema: Some(schema), ..terms });
        }
        let is_bracketed = re!(r"^\s*(`+\w*\s*)?(B\s*≜\s*)?[{\[]").is_match(b);
        let is_typed = |field: &Field| !matches!(field.kind, Type::Any | Type::Unknown(_));
        // In `{ README.md, docs/api.md }` the entries are things to deliver.
        let is_a_name = |field: &Field| field.kind != Type::Any || !field.name.contains(['.', '/', ' ']);
        match types::record(b) {
            Ok(fields) if if is_bracketed { fields.iter().all(is_a_name) } else { fields.iter().all(is_typed) } => {
                terms.output = fields
            }
            Err(error) if types::looks_typed(b) => {
                for entry in clauses::split(b) {
                    let constrained = re!(r"^(\w+)\s*:\s*(\S+?)\s*\(?((?:[≤≥<>∈]|!=)[^()]*)\)?$").captures(&entry);
                    let declaration =
                        constrained.as_ref().map_or(entry.clone(), |found| format!("{}: {}", &found[1], &found[2]));
                    match types::record(&format!("{{{declaration}}}")) {
                        Ok(fields) if clauses::is_balanced(b) => terms.output.extend(fields),
                        // A sentence among the fields is a clause; a damaged field is an error.
                        Err(_)
                            if clauses::is_balanced(b)
                                && entry.split(' ').count() > 2
                                && !re!(r"^\w+\s*:\s*\S+\s+\w+\s*:|::|:\s*$").is_match(&entry) =>
                        {
                            terms.clauses.push(entry.clone())
                        }
                        _ => return Err(error.explain(b, first_line)),
                    }
                    terms.conditions.extend(constrained.map(|found| Condition {
                        text: format!("{} {}", &found[1], &found[3]),
                        is_of_input: false,
                        is_binding: true,
                    }));
                }
            }
            _ => terms.clauses = clauses::split(b),
        }
        Ok(terms)
    }

    pub fn is_typed(&self) -> bool {
        !self.output.is_empty() || self.schema.is_some()
    }
}

/// P's separate statements. A line that starts or ends with an operator goes on from the one before.
fn conditions(text: &str) -> Vec<String> {
    let joined = re!(r"\s*\n\s*([∧∨⟹⇒→⇔]|&&|\|\|)").replace_all(text, " $1");
    let joined = re!(r"([∧∨⟹⇒→⇔:=+]|&&|\|\|)\s*\n\s*").replace_all(&joined, "$1 ");
    let is_formal = |line: &str| re!(r"[=≠≤≥<>∈∀∃]| matches ").is_match(line);
    let lines: Vec<&str> = if joined.lines().all(is_formal) { joined.lines().collect() } else { vec![&joined] };
    lines
        .into_iter()
        .flat_map(clauses::statements)
        .filter(|text| !re!(r"(?i)^(none|n/?a|true|⊤|[-—–])\.?$").is_match(text))
        .collect()
}
