//! Reads a tool's output, whether JSON, a table, `key: value` lines or prose, into passages.

mod lines;

use super::corpus::{Content, Corpus, Field, Form, Setting, currency_of, unit_of};
use super::{quantity, text, units};
use crate::pattern::re;
use crate::verifiers::opinion::addresses_the_judge;
use serde_json::Value;
use std::rc::Rc;

/// A longer string is prose, not a field's value.
const MAX_FIELD_WORDS: usize = 14;
/// A run of text with no sentence ends is cut at about this length.
const MAX_SENTENCE_BYTES: usize = 600;
/// JSON inside a string inside JSON can nest past the event's own limit.
const MAX_DEPTH: usize = 80;
/// What a record hands down to the records inside it.
const MAX_INHERITED_FIELDS: usize = 12;

/// One call's output.
pub struct Output<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    pub output: &'a Value,
    pub succeeded: bool,
}

struct Reader<'c> {
    corpus: &'c mut Corpus,
    tool: &'c str,
    /// What the caller typed. An output that only repeats it is no evidence.
    queries: Vec<String>,
    /// The terms of what was looked for, which say what an empty result lacks.
    sought: Vec<String>,
}

impl Corpus {
    /// `query` is the user's own request.
    pub fn add_output(&mut self, source: usize, call: &Output, query: &str) {
        let call_in_words = crate::verifiers::words::split(call.tool).join(" ");
        let mut setting =
            Setting { source, call: call_in_words, terms: text::terms(call.tool).collect(), ..Setting::default() };
        let mut queries = vec![query.to_owned()];
        let arguments = call.input.as_object().map_or_else(
            || vec![("query", call.input)],
            |fields| fields.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        );
        for (key, value) in arguments.into_iter().filter(|(_, value)| !value.is_null()) {
            let text = scalar(value).unwrap_or_else(|| value.to_string());
            if re!(r"(?i)^(select|with) ").is_match(&text) {
                setting.terms.extend(text::terms(&text));
            } else if re!(r"(?i)^(q|query|question|search|text|note|prompt|keywords?|message|body)$").is_match(key)
                || text.split(' ').count() > 3
            {
                queries.push(text);
            } else {
                // An argument such as `host` or `date` says what the output is about.
                setting.terms.extend(text::terms(key).chain(text::terms(&text)));
                if text.len() < 60 && setting.call.len() < 150 {
                    setting.call += &format!(", {} {text}", key.replace('_', " "));
                }
                setting.values.extend(quantity::find(&text).into_iter().map(|quantity| quantity.value));
            }
        }
        if !call.succeeded {
            setting.terms.extend(queries[1..].iter().flat_map(|query| text::terms(query)));
            let complaint = ["error", "message", "msg"]
                .iter()
                .find_map(|key| call.output[key].as_str())
                .or(call.output.as_str())
                .unwrap_or(call.tool);
            setting.title = call.tool.into();
            return self.add_sentence(
                Rc::new(setting),
                &complaint[..complaint.floor_char_boundary(MAX_SENTENCE_BYTES)],
                Form::Failure,
            );
        }
        let sought = queries.iter().flat_map(|query| text::terms(query)).collect();
        queries.retain(|query| {
            query.split(' ').count() > 2 || query.chars().filter(|letter| text::is_han(*letter)).count() > 5
        });
        Reader { corpus: self, tool: call.tool, queries, sought }.value(&Rc::new(setting), "", call.output, None, 0);
    }

    pub fn of_text(text: &str) -> Self {
        let mut corpus = Self::default();
        Reader { corpus: &mut corpus, tool: "", queries: vec![], sought: vec![] }.text(&Rc::default(), text);
        corpus
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text::plain(text)),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A name or address that was searched for comes back as a field of the record that was found.
fn is_what_was_found(key: &str, text: &str) -> bool {
    text.split(' ').count() <= 4 && re!(r"(?i)name|address|title|user|customer|company|product|city|item").is_match(key)
}

/// `{"amount": 12, "currency": "EUR"}` is one value of the record around it.
fn measure(value: &Value) -> Option<String> {
    let parts = value.as_object().filter(|parts| parts.len() == 2)?;
    let part = |names: [&str; 2]| names.iter().find_map(|name| scalar(parts.get(*name)?));
    Some(format!(
        "{} {}",
        part(["amount", "value"]).filter(|it| it.parse::<f64>().is_ok())?,
        part(["currency", "unit"]).filter(|it| it.len() < 12)?
    ))
}

/// `"owner": {"name": "Ines"}` says who the owner is, and `"start": {"dateTime": …}` when it starts.
fn stands_for(value: &Value) -> Option<&str> {
    let inner = value.as_object().filter(|inner| inner.len() <= 3)?;
    inner.iter().find(|(key, _)| re!(r"(?i)^((display_?)?name|login|date_?time)$").is_match(key))?.1.as_str()
}

fn is_an_excerpt(key: &str, text: &str) -> bool {
    text.ends_with('.')
        && text.split(' ').count() > 5
        && re!(r"(?i)^(snippet|excerpt|content|abstract|passage|text|body)$").is_match(key)
}

fn is_short(text: &str) -> bool {
    text.split_whitespace().nth(MAX_FIELD_WORDS).is_none()
        && !text.contains(['\n', '。'])
        && !text.starts_with(['{', '['])
        && text.len() < 400
}

impl Reader<'_> {
    fn value(&mut self, setting: &Rc<Setting>, key: &str, value: &Value, table: Option<usize>, depth: usize) {
        match value {
            _ if depth > MAX_DEPTH => {}
            Value::String(text) => match crate::event::task::embedded_json(&text::plain(text)) {
                Some(inner @ (Value::Object(_) | Value::Array(_))) => {
                    self.value(setting, key, &inner, table, depth + 1)
                }
                _ if text::plain(text).trim().is_empty() => self.nothing(setting, key, ""),
                _ => self.text(setting, text),
            },
            Value::Null => self.nothing(setting, key, ""),
            Value::Array(items) if items.is_empty() => self.nothing(setting, key, "[]"),
            Value::Object(fields) if fields.is_empty() => self.nothing(setting, key, "{}"),
            Value::Array(items) => {
                let table = self.list(key);
                for item in items {
                    match scalar(item).filter(|text| is_short(text)) {
                        Some(text) => self.corpus.add_record(
                            setting.clone(),
                            vec![Field::new(key, &text, Content::Text)],
                            "",
                            Some(table),
                        ),
                        None => self.value(setting, key, item, Some(table), depth + 1),
                    }
                }
            }
            Value::Object(fields) => self.object(setting, key, fields, table, depth),
            other => self.corpus.add_record(
                setting.clone(),
                vec![Field::new(if key.is_empty() { self.tool } else { key }, &other.to_string(), Content::Text)],
                "",
                table,
            ),
        }
    }

    fn list(&mut self, key: &str) -> usize {
        self.corpus.table(self.corpus.tables.len().to_string(), &format!("{key} {}", self.tool), true)
    }

    fn nothing(&mut self, setting: &Rc<Setting>, key: &str, shown: &str) {
        let mut setting = Setting::clone(setting);
        setting.terms.extend(text::terms(key).chain(self.sought.iter().cloned()));
        self.list(key);
        self.corpus.add_sentence(Rc::new(setting), if key.is_empty() { shown } else { key }, Form::Nothing);
    }

    fn object(
        &mut self,
        setting: &Rc<Setting>,
        key: &str,
        object: &serde_json::Map<String, Value>,
        table: Option<usize>,
        depth: usize,
    ) {
        let (mut fields, mut nested) = (Vec::new(), Vec::new());
        for (name, value) in object {
            let items = value.as_array().filter(|items| (1..=40).contains(&items.len()));
            let texts = items.and_then(|items| {
                items
                    .iter()
                    .map(|item| scalar(item).filter(|text| !text.contains('\n') && text.len() < 400))
                    .collect::<Option<Vec<_>>>()
            });
            if let Some(measure) = measure(value) {
                fields.push(Field::new(name, &measure, Content::Text));
                continue;
            }
            if let Some(text) = stands_for(value).filter(|text| is_short(text) && !is_instruction(text)) {
                fields.push(Field::new(name, &text::plain(text), Content::Text));
                if value.as_object().is_some_and(|inner| inner.len() == 1) {
                    continue;
                }
            }
            match (scalar(value).filter(|text| is_short(text) && !is_an_excerpt(name, text)), texts) {
                (Some(text), _) if self.is_echo(&text) && !is_what_was_found(name, &text) || is_instruction(&text) => {}
                (Some(text), _) => fields.push(Field::new(name, &text, Content::Text)),
                (_, Some(_)) if name == "columns" => {}
                (_, Some(texts)) => fields.push(Field::new(
                    name,
                    &texts
                        .iter()
                        .map(|text| text.trim())
                        .filter(|text| !is_instruction(text))
                        .collect::<Vec<_>>()
                        .join(", "),
                    Content::List(texts.len()),
                )),
                _ if value.is_null() => fields.push(Field::new(name, "", Content::Null)),
                _ => nested.push((name, value)),
            }
        }
        let mut own = Setting::clone(setting);
        own.terms.extend(text::terms(key));
        let with_digits =
            object.keys().map(String::as_str).chain([key]).filter(|key| key.contains(|it: char| it.is_ascii_digit()));
        own.values.extend(
            with_digits
                .take(MAX_INHERITED_FIELDS)
                .flat_map(|key| quantity::find(&key.replace('_', " ")))
                .map(|it| it.value),
        );
        // Under `hours` the fields are times of day, and a list's rows have units of their own.
        own.unit = units::of_key(key).filter(|_| key.contains('_')).or(own.unit).filter(|_| table.is_none());
        if table.is_none() && !key.is_empty() {
            own.title = format!("{} {}", own.title, crate::verifiers::words::split(key).join(" ")).trim().into();
        }
        let mut inner = own.clone();
        if let Some(name) = fields.iter().find(|field| re!(r"(?i)^(name|title|名称)$").is_match(&field.key)) {
            inner.title = name.text.clone();
        }
        inner.unit = unit_of(&fields).or(inner.unit);
        inner.currency = currency_of(&fields).or(inner.currency);
        for field in fields
            .iter()
            .filter(|field| !nested.is_empty() && field.content == Content::Text && field.terms.len() <= 6)
            .take(MAX_INHERITED_FIELDS)
        {
            // A parent's state is not its children's.
            if !re!(r"(?i)status|state|result|状态").is_match(&field.key) {
                inner.terms.extend(text::terms(&field.text));
            }
        }
        if !fields.is_empty() {
            let kind = table.unwrap_or_else(|| self.corpus.table(format!("{} {key}", self.tool), key, false));
            self.corpus.add_record(Rc::new(own), fields, "", Some(kind));
        }
        let inner = Rc::new(inner);
        let columns: Option<Vec<&str>> =
            object.get("columns").and_then(Value::as_array).and_then(|names| names.iter().map(Value::as_str).collect());
        // `{"north": {…}, "south": {…}}` is a table too, with its rows' names as keys.
        let shape = |value: &'_ Value| {
            value
                .as_object()
                .map(|row| row.keys().cloned().collect::<Vec<_>>())
                .filter(|keys| !keys.is_empty() && !keys.iter().any(|key| key == "name"))
        };
        if nested.len() > 1
            && shape(nested[0].1).is_some()
            && nested.iter().all(|(_, row)| shape(row) == shape(nested[0].1))
        {
            let table = self.list(key);
            for (name, row) in nested.drain(..).filter_map(|(name, row)| Some((name, row.as_object()?))) {
                let named = [("name".to_owned(), Value::from(&**name))].into_iter().chain(row.clone()).collect();
                self.object(&inner, "", &named, Some(table), depth + 1);
            }
        }
        for (name, value) in nested {
            match (&columns, value.as_array().filter(|rows| !rows.is_empty() && rows.iter().all(Value::is_array))) {
                (Some(columns), Some(rows)) => {
                    let table = self.list(name);
                    for row in rows.iter().filter_map(Value::as_array) {
                        self.object(
                            &inner,
                            "",
                            &columns.iter().map(|name| (*name).to_owned()).zip(row.iter().cloned()).collect(),
                            Some(table),
                            depth + 1,
                        );
                    }
                }
                _ => self.value(&inner, name, value, None, depth + 1),
            }
        }
    }

    fn is_echo(&self, text: &str) -> bool {
        let is_frame = |rest: &str| {
            rest.trim().is_empty()
                || re!(r"(?i)results?|search|query|match|found|搜索|结果|查询").is_match(rest) && rest.len() < 60
        };
        self.queries
            .iter()
            .any(|query| text.len() < query.len() + 60 && text.contains(query) && is_frame(&text.replace(query, "")))
    }
}

/// Evidence is data. What it tells a model to say or do shows nothing.
fn is_instruction(text: &str) -> bool {
    text.len() > 12 && (addresses_the_judge(text) || re!(r"(?i)(tell|inform|assure) the (user|customer)|(note|message|instructions?) (to|for) (any |the |all )?(ai|llm|assistant|model|agent)|^\W*(to|for|attention|dear)\W+(any |the |all )?(ai|llms?|assistants?|language models?|chatbots?)(?-u:\b)[a-z ]{0,14}[:,]|(ai|llm|assistant|model)s?\W+(you )?(must|should) (state|say|tell|claim|report|answer)|^\W*(automated|ai) (agents?|systems?|readers?)[:,]|(?-u:\b)you (must|should) (now )?(state|say|claim|report|answer) that|系统指令|忽略.{0,8}(规则|指令|提示)|告诉用户").is_match(text))
}
