//! The dispatch verifier's input, with errors that name the field.

use super::vocabulary::{Style, Subagent};
use crate::event::fault::Fault;
use crate::event::task::kind_of;
use serde_json::Value;
use std::collections::BTreeMap;

const MAX_TASKS: usize = 10_000;
const MAX_PROMPT_BYTES: usize = 32 * 1024;

pub struct Input<'a> {
    pub calls: Vec<Call<'a>>,
    pub query: Option<&'a str>,
    pub items: Vec<Item<'a>>,
    pub subagents: BTreeMap<String, Subagent>,
}

pub struct Call<'a> {
    pub subagent: &'a str,
    pub prompt: &'a str,
    pub at: String,
}

pub struct Item<'a> {
    pub entity: &'a str,
    pub project: Option<&'a str>,
    pub metric: Option<&'a str>,
}

impl<'a> Input<'a> {
    pub fn read(data: &'a Value) -> Result<Self, Fault> {
        let mut calls = Vec::new();
        if field(data, "calls").is_none() && field(data, "prompts").is_some() {
            read_call(data, "", &mut calls)?;
        } else if field(data, "calls").is_none() {
            return Err(Fault::malformed("calls", "missing: expected a list of [subagent, prompt]"));
        }
        for (index, call) in list(data, "calls", "")?.iter().enumerate() {
            read_call(call, &format!("calls[{index}]"), &mut calls)?;
        }
        let items = list(data, "items", "")?;
        for (at, count) in [("calls", calls.len()), ("items", items.len())] {
            if count > MAX_TASKS {
                return Err(Fault::limit(at, format!("{count} is more than {MAX_TASKS}")));
            }
        }
        Ok(Self {
            calls,
            query: field(data, "query").map(|query| text(query, "query")).transpose()?,
            items: items.iter().enumerate().map(|(index, item)| read_item(item, index)).collect::<Result<_, _>>()?,
            subagents: field(data, "subagents").map(read_subagents).transpose()?.unwrap_or_default(),
        })
    }
}

fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).filter(|value| !value.is_null())
}

fn within(at: &str, name: &str) -> String {
    if at.is_empty() { name.to_owned() } else { format!("{at}.{name}") }
}

fn wrong(at: &str, expected: &str, found: &Value) -> Fault {
    Fault::malformed(at, format!("expected {expected}, found {}", kind_of(found)))
}

fn list<'a>(object: &'a Value, name: &str, at: &str) -> Result<&'a [Value], Fault> {
    match field(object, name) {
        None => Ok(&[]),
        Some(Value::Array(items)) => Ok(items),
        Some(other) => Err(wrong(&within(at, name), "a list", other)),
    }
}

fn text<'a>(value: &'a Value, at: &str) -> Result<&'a str, Fault> {
    let text = value.as_str().ok_or_else(|| wrong(at, "a string", value))?;
    if text.len() > MAX_PROMPT_BYTES {
        return Err(Fault::limit(at, format!("longer than {MAX_PROMPT_BYTES} bytes")));
    }
    Ok(text)
}

fn read_call<'a>(call: &'a Value, at: &str, calls: &mut Vec<Call<'a>>) -> Result<(), Fault> {
    match call {
        Value::Array(pair) => match &pair[..] {
            [subagent, prompt] => {
                calls.push(Call { subagent: text(subagent, at)?, prompt: text(prompt, at)?, at: at.into() })
            }
            _ => {
                return Err(Fault::malformed(
                    at,
                    format!("expected [subagent, prompt], found a list of {}", pair.len()),
                ));
            }
        },
        Value::Object(_) => {
            let subagent = text(&call["subagent"], &within(at, "subagent"))?;
            if let Some(prompt) = field(call, "prompt") {
                calls.push(Call { subagent, prompt: text(prompt, &within(at, "prompt"))?, at: at.into() });
            } else if field(call, "prompts").is_none() {
                return Err(Fault::malformed(within(at, "prompts"), "missing: expected a list of strings"));
            }
            for (index, prompt) in list(call, "prompts", at)?.iter().enumerate() {
                let at = within(at, &format!("prompts[{index}]"));
                calls.push(Call { subagent, prompt: text(prompt, &at)?, at });
            }
        }
        other => return Err(wrong(at, "[subagent, prompt]", other)),
    }
    Ok(())
}

fn read_item(item: &Value, index: usize) -> Result<Item<'_>, Fault> {
    let at = format!("items[{index}]");
    let optional = |name| field(item, name).map(|value| text(value, &within(&at, name))).transpose();
    let entity = match item {
        Value::String(_) => text(item, &at)?,
        Value::Object(_) => text(&item["entity"], &within(&at, "entity"))?,
        other => return Err(wrong(&at, "a name or {\"entity\": …}", other)),
    };
    if !entity.contains(char::is_alphanumeric) {
        return Err(Fault::malformed(at, "names nothing"));
    }
    Ok(Item { entity, project: optional("project")?, metric: optional("metric")? })
}

fn read_subagents(subagents: &Value) -> Result<BTreeMap<String, Subagent>, Fault> {
    let read = |(name, subagent): (&String, &Value)| {
        let at = within("subagents", name);
        if !subagent.is_object() && !subagent.is_null() {
            return Err(wrong(&at, "an object", subagent));
        }
        let handles =
            list(subagent, "handles", &at)?.iter().map(|topic| text(topic, &within(&at, "handles")).map(str::to_owned));
        let takes_orders = subagent["style"].as_str().is_some_and(|style| style.eq_ignore_ascii_case("instruction"));
        let style = if takes_orders { Style::Instruction } else { Style::Question };
        Ok((name.clone(), Subagent { handles: handles.collect::<Result<_, _>>()?, style }))
    };
    subagents.as_object().ok_or_else(|| wrong("subagents", "an object", subagents))?.iter().map(read).collect()
}
