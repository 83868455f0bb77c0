//! The trace summary: the evidence-bearing calls, compacted by tool and topic with nothing dropped.

use crate::event::task::{embedded_json, or_default};
use crate::verifiers::claims::corpus::Corpus;
use crate::verifiers::claims::flatten::Output;
use crate::verifiers::claims::text::HARD_SPACES;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::cell::{LazyCell, OnceCell};
use std::collections::HashMap;

const MAX_QUERY_SAMPLES: usize = 5;

#[derive(Deserialize)]
pub struct Invocation {
    #[serde(default)]
    id: Value,
    #[serde(default, deserialize_with = "or_default")]
    tool: String,
    #[serde(default)]
    input: Value,
    #[serde(default)]
    output: Value,
    success: Option<bool>,
    topic: Option<String>,
    #[serde(default)]
    retrieval_layer: Value,
    #[serde(default)]
    relevance: Value,
    #[serde(default)]
    source: Value,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    #[serde(deserialize_with = "or_default")]
    pub trace_ref: String,
    #[serde(deserialize_with = "or_default")]
    pub tool: String,
    topic: Option<String>,
    #[serde(deserialize_with = "or_default")]
    source_invocation_ids: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    query_samples: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    retrieval_layers: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    relevance_levels: Vec<Value>,
    #[serde(deserialize_with = "or_default")]
    source_documents: Vec<Value>,
    evidence: Value,
}

pub struct Trace {
    pub summary: Vec<Entry>,
    pub corpus: Corpus,
    /// For each source of the corpus: its entry, and the calls that it came from.
    pub sources: Vec<(usize, Vec<Value>)>,
    /// For each entry, its texts that hold non-breaking spaces.
    oddly_spaced: OnceCell<Vec<Vec<String>>>,
}

/// An output that is only an error is a failed call, whatever `success` leaves unsaid.
fn looks_failed(output: &Value) -> bool {
    let is_set = |value: &Value| !value.is_null() && *value != false && *value != "";
    output["success"] == false
        || output["ok"] == false
        || is_set(&output["error"])
            && output.as_object().is_some_and(|fields| fields.len() <= 3 && !fields.contains_key("id"))
}

impl Trace {
    pub fn of_calls(calls: &[Invocation], ignored: &[String], query: &str) -> Self {
        let mut trace =
            Self { summary: vec![], corpus: Corpus::default(), sources: vec![], oddly_spaced: OnceCell::new() };
        let mut entry_of = HashMap::new();
        for (index, call) in calls
            .iter()
            .enumerate()
            .filter(|(_, call)| !ignored.iter().any(|tool| tool.eq_ignore_ascii_case(&call.tool)))
        {
            let at = *entry_of.entry((&call.tool, &call.topic)).or_insert_with(|| {
                let trace_ref = format!("trace-{}", trace.summary.len() + 1);
                trace.summary.push(Entry {
                    trace_ref,
                    tool: call.tool.clone(),
                    topic: call.topic.clone(),
                    evidence: json!([]),
                    ..Entry::default()
                });
                trace.summary.len() - 1
            });
            let (entry, id) = (
                &mut trace.summary[at],
                if call.id.is_null() { format!("call-{}", index + 1).into() } else { call.id.clone() },
            );
            let succeeded = call.success.unwrap_or_else(|| !looks_failed(&call.output));
            entry.source_invocation_ids.push(id.clone());
            let sample = if call.input.is_object() { call.input.to_string().into() } else { call.input.clone() };
            let samples =
                (entry.query_samples.len() < MAX_QUERY_SAMPLES).then_some((&mut entry.query_samples, &sample));
            let labels = [
                (&mut entry.retrieval_layers, &call.retrieval_layer),
                (&mut entry.relevance_levels, &call.relevance),
                (&mut entry.source_documents, &call.source),
            ];
            for (list, value) in
                labels.into_iter().chain(samples).filter(|(list, value)| !value.is_null() && !list.contains(value))
            {
                list.push(value.clone());
            }
            if let Value::Array(evidence) = &mut entry.evidence {
                evidence.push(if succeeded {
                    call.output.clone()
                } else {
                    json!({"success": false, "error": call.output})
                });
            }
            trace.corpus.add_output(
                trace.sources.len(),
                &Output { tool: &call.tool, input: &call.input, output: &call.output, succeeded },
                query,
            );
            trace.sources.push((at, vec![id]));
        }
        trace
    }

    pub fn of_summary(mut summary: Vec<Entry>, ignored: &[String], query: &str) -> Self {
        summary.retain(|entry| !ignored.iter().any(|tool| tool.eq_ignore_ascii_case(&entry.tool)));
        let (mut corpus, mut sources) = (Corpus::default(), vec![]);
        for (at, entry) in summary.iter_mut().enumerate() {
            if entry.trace_ref.is_empty() {
                entry.trace_ref = format!("trace-{}", at + 1);
            }
            // A list is the outputs of several calls, unless it is one call's own list of records.
            let of_several = |outputs: &&Vec<Value>| {
                outputs.len() == entry.source_invocation_ids.len()
                    || outputs.iter().any(|output| !output.is_object() || looks_failed(output))
            };
            let outputs = entry
                .evidence
                .as_array()
                .filter(of_several)
                .map_or(std::slice::from_ref(&entry.evidence), Vec::as_slice);
            for (index, output) in outputs.iter().enumerate() {
                // One call's arguments must not say what another's output is about.
                let sample = match &entry.query_samples[..] {
                    samples if samples.len() == outputs.len() => &samples[index],
                    [only] => only,
                    _ => &Value::Null,
                };
                let arguments = sample.as_str().and_then(embedded_json).filter(Value::is_object);
                let input = arguments.as_ref().unwrap_or(sample);
                corpus.add_output(
                    at,
                    &Output { tool: &entry.tool, input, output, succeeded: !looks_failed(output) },
                    query,
                );
            }
            sources.push((at, entry.source_invocation_ids.clone()));
        }
        Self { summary, corpus, sources, oddly_spaced: OnceCell::new() }
    }

    /// The corpus has ordinary spaces only, but a quote must be found in the evidence as it came.
    pub fn as_written<'a>(&'a self, entry: usize, quote: &'a str) -> &'a str {
        fn texts(value: &Value) -> Vec<String> {
            match value {
                Value::String(text) if text.contains(HARD_SPACES) => vec![text.clone()],
                Value::Array(items) => items.iter().flat_map(texts).collect(),
                Value::Object(fields) => fields.values().flat_map(texts).collect(),
                _ => vec![],
            }
        }
        let texts =
            &self.oddly_spaced.get_or_init(|| self.summary.iter().map(|it| texts(&it.evidence)).collect())[entry];
        let pattern = LazyCell::new(|| regex::Regex::new(&regex::escape(quote).replace(' ', r"\p{Zs}")).ok());
        texts.iter().find_map(|text| pattern.as_ref()?.find(text)).map_or(quote, |found| found.as_str())
    }
}
