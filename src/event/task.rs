//! Reads a task event in every form that producers send.

use super::fault::Fault;
use super::verdict::TaskRef;
use super::{Digest, Verifier};
use base64::Engine as _;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

pub const MAX_NESTING: usize = 64;
/// A parsed value takes about a hundred bytes, however short its text.
const MAX_VALUES: usize = 500_000;
const MAX_ATTRIBUTE_BYTES: usize = 1024;

/// The CloudEvents attributes that umpired reads, by their names in an envelope.
pub const ATTRIBUTES: [&str; 9] =
    ["id", "source", "type", "subject", "time", "attempt", "correlationid", "traceparent", "tracestate"];

/// An event exactly as it arrived.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub body: Vec<u8>,
    pub transport: Transport,
}

/// What came with the body.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transport {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub routing_key: String,
    /// Attributes from headers and properties. The envelope's own win.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    /// Chosen by the operator (`--verifier`, or `broker.sources`), for events that name none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verifier: Option<Verifier>,
    /// The folder of an event file given on the command line. Its workspace may be any folder that the user can read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_folder: Option<std::path::PathBuf>,
}

impl Transport {
    pub fn is_from_a_queue(&self) -> bool {
        !self.routing_key.is_empty() || self.verifier.is_some() && self.local_folder.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Task {
    pub attributes: BTreeMap<String, String>,
    pub verifier: Option<Verifier>,
    /// The verifier's input. `Ok` only where a verifier was chosen.
    pub data: Result<Value, Fault>,
    digest: Digest,
}

impl Task {
    /// Never fails: what is wrong with the event is in `data`, so that it still gets a verdict.
    pub fn read(message: &Message, max_bytes: usize) -> Self {
        let transport = &message.transport;
        let mut attributes = transport.attributes.clone();
        let data = parse(&message.body, "event", max_bytes).and_then(|event| unwrap(event, &mut attributes));
        let attributes_checked = check_attributes(&mut attributes);
        let named = attributes.get("type").and_then(|kind| Verifier::named_by(kind));
        let mut verifier = named.or_else(|| Verifier::named_by(&transport.routing_key)).or(transport.verifier);
        let data = data.and_then(|data| {
            if verifier.is_none() {
                verifier = Some(by_shape(&data, attributes.get("type"))?);
            }
            attributes_checked.map(|()| data)
        });
        let digest = data.as_ref().map_or_else(|_| Digest::of(&message.body), Digest::of_json);
        Self { attributes, verifier, data, digest }
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    pub fn name(&self) -> TaskRef {
        TaskRef { source: self.attributes.get("source").cloned(), id: self.attributes.get("id").cloned() }
    }

    pub fn attempt(&self) -> u32 {
        self.attribute("attempt").and_then(|attempt| attempt.parse().ok()).unwrap_or(1)
    }

    /// The same for every delivery of the same work. The attempt counts, or an unchanged
    /// third attempt would be told `retry` for ever.
    pub fn key(&self) -> Digest {
        let text = |name| self.attribute(name).unwrap_or_default().as_bytes();
        let verifier = self.verifier.map_or("", Verifier::name).as_bytes();
        let attempt = self.attempt().to_le_bytes();
        Digest::of_parts([verifier, text("source"), text("id"), text("subject"), &attempt, &self.digest.0])
    }
}

/// The text of a file or body, without a byte-order mark.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The bundle verifier also takes a text message that starts with these words.
pub fn is_bundle_message(text: &[u8]) -> bool {
    text.trim_ascii_start().get(..11).is_some_and(|start| start.eq_ignore_ascii_case(b"verify task"))
}

fn parse(bytes: &[u8], at: &str, max_bytes: usize) -> Result<Value, Fault> {
    if bytes.len() > max_bytes {
        return Err(Fault::limit(at, format!("{} bytes is over limits.event_bytes ({max_bytes})", bytes.len())));
    }
    if has_too_many_values(bytes) {
        return Err(Fault::limit(at, format!("more than {MAX_VALUES} JSON values")));
    }
    let bytes = without_bom(bytes);
    let too_deep = || Fault::limit(at, format!("nested more than {MAX_NESTING} levels deep"));
    match serde_json::from_slice(bytes) {
        Ok(value) if depth(&value) > MAX_NESTING => Err(too_deep()),
        Ok(value) => Ok(value),
        Err(_) if is_bundle_message(bytes) => Ok(String::from_utf8_lossy(bytes).into()),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep()),
        Err(error) => Err(Fault::malformed(at, format!("not JSON in UTF-8: {error}"))),
    }
}

/// Counts, without parsing, what stands before a value.
fn has_too_many_values(json: &[u8]) -> bool {
    let (mut in_string, mut is_escaped) = (false, false);
    let starts_a_value = |byte: &&u8| {
        in_string ^= **byte == b'"' && !is_escaped;
        is_escaped = **byte == b'\\' && !is_escaped;
        !in_string && matches!(byte, b',' | b'[' | b'{')
    };
    json.len() > MAX_VALUES && json.iter().filter(starts_a_value).nth(MAX_VALUES).is_some()
}

/// JSON inside one of an event's strings, under the same limits as the event.
pub fn embedded_json(text: &str) -> Option<Value> {
    serde_json::from_str(Some(text).filter(|text| !has_too_many_values(text.as_bytes()))?)
        .ok()
        .filter(|value| depth(value) <= MAX_NESTING)
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub fn is_envelope(fields: &Map<String, Value>) -> bool {
    let has = |name| fields.get(name).is_some_and(|value: &Value| !value.is_null());
    (has("specversion") || has("data") || has("data_base64")) && fitting(fields).is_empty()
        || has("specversion") && has("data")
}

fn unwrap(event: Value, attributes: &mut BTreeMap<String, String>) -> Result<Value, Fault> {
    let mut envelope = match event {
        Value::Object(fields) if is_envelope(&fields) => fields,
        bare => return object_or_message(bare),
    };
    for name in ATTRIBUTES {
        let alias = || envelope.get("correlation_id").filter(|_| name == "correlationid");
        match envelope.get(name).or_else(alias) {
            None | Some(Value::Null) => None,
            Some(Value::String(text)) => attributes.insert(name.into(), text.clone()),
            Some(Value::Number(number)) => attributes.insert(name.into(), number.to_string()),
            Some(other) => return Err(Fault::malformed(name, format!("expected a string, found {}", kind_of(other)))),
        };
    }
    let data = match (envelope.swap_remove("data"), envelope.get("data_base64")) {
        (Some(Value::String(text)), _) => parse(text.as_bytes(), "data", usize::MAX)?,
        (None | Some(Value::Null), Some(Value::String(encoded))) => {
            let decoded = base64::engine::general_purpose::STANDARD.decode(encoded);
            let bytes = decoded.map_err(|error| Fault::malformed("data_base64", format!("not base64: {error}")))?;
            parse(&bytes, "data_base64", usize::MAX)?
        }
        (None | Some(Value::Null), _) => return Err(Fault::malformed("data", "missing from the envelope")),
        (Some(data), _) => data,
    };
    object_or_message(data)
}

fn object_or_message(data: Value) -> Result<Value, Fault> {
    if data.is_object() || data.as_str().is_some_and(|text| is_bundle_message(text.as_bytes())) {
        return Ok(data);
    }
    Err(Fault::malformed("data", format!("expected an object, found {}", kind_of(&data))))
}

fn check_attributes(attributes: &mut BTreeMap<String, String>) -> Result<(), Fault> {
    let mut checked = Ok(());
    for (name, value) in attributes {
        if value.len() > MAX_ATTRIBUTE_BYTES {
            value.truncate(value.floor_char_boundary(MAX_ATTRIBUTE_BYTES));
            checked = Err(Fault::limit(name, format!("longer than {MAX_ATTRIBUTE_BYTES} bytes")));
        } else if name == "attempt" && !value.parse::<u32>().is_ok_and(|attempt| attempt >= 1) {
            checked = Err(Fault::malformed(name, format!("expected a whole number from 1, found {value:?}")));
        }
    }
    checked
}

fn fitting(fields: &Map<String, Value>) -> Vec<Verifier> {
    let has = |name: &&str| fields.get(*name).is_some_and(|value| !value.is_null());
    Verifier::ALL.into_iter().filter(|verifier| verifier.telling_fields().iter().any(has)).collect()
}

fn by_shape(data: &Value, kind: Option<&String>) -> Result<Verifier, Fault> {
    let names = |verifiers: &[Verifier]| verifiers.iter().map(|it| it.name()).collect::<Vec<_>>().join(", ");
    let mut fits = data.as_object().map_or(vec![Verifier::Bundle], fitting);
    // Any producer may add a `task_id` of its own, so alone it yields to a more telling field.
    if fits.len() > 1 && data.get("bundle").is_none_or(Value::is_null) {
        fits.retain(|verifier| *verifier != Verifier::Bundle);
    }
    let shape = match fits[..] {
        [only] => return Ok(only),
        [] => "fits none".to_owned(),
        _ => format!("fits several ({})", names(&fits)),
    };
    let named = kind.map_or("absent".to_owned(), |kind| format!("{kind:?} names no verifier"));
    let fix = format!("End `type` or the routing key with one of: {}.", names(&Verifier::ALL));
    Err(Fault::new(&super::fault::MALFORMED, "type", format!("{named}, and the shape of data {shape}"), fix))
}

pub fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// Reads part of an event into a type, with an error that names the field.
pub fn parse_field<'a, T: Deserialize<'a>>(value: &'a Value, at: &str) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let place = match (at, error.path().to_string().as_str()) {
            ("", ".") => "data".to_owned(),
            (at, ".") => at.to_owned(),
            ("", inside) => inside.to_owned(),
            (at, inside) => format!("{at}.{inside}"),
        };
        let cause = error.inner().to_string();
        Fault::malformed(place, &cause[..cause.floor_char_boundary(300)])
    })
}

/// For `#[serde(default, deserialize_with = "or_default")]`: `null` means absent.
pub fn or_default<'a, D: serde::Deserializer<'a>, T: Deserialize<'a> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A path in its plain form, unless it is absolute or leads upwards. The workspace itself is "".
pub fn relative_path(path: &str) -> Option<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_name = |part: &&str| *part != ".." && part.len() <= 255 && !part.contains('\0');
    (!path.starts_with('/') && path.len() <= 2048 && parts.iter().all(is_name)).then(|| parts.join("/"))
}
