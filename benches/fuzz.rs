//! The libFuzzer target: any event must be decided with no panic, and the same way twice.
//!
//! An input is an event and then texts, all divided by 0x1e. The string "\u001eN" in the event stands for
//! text N, so that mutations reach the parsers of prose and source without breaking the JSON around them.

#![no_main]

use serde_json::Value;
use std::sync::LazyLock;
use umpired::config::Config;
use umpired::engine::Decider;
use umpired::event::Message;
use umpired::event::evidence::{Entailment, Evidence, File, Halt, Observation, Probe};
use umpired::event::run::{End, StepResult};

static DECIDER: LazyLock<Decider> =
    LazyLock::new(|| Decider::new(&Config::load(None).expect("the defaults are valid").engine));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let task = DECIDER.read(&Message { body: event(input), ..Message::default() });
    let mut evidence = Evidence::default();
    let decide = |evidence: &Evidence| DECIDER.decide(&task, evidence, Default::default());
    let decided = loop {
        match (decide(&evidence), &task.data) {
            (Err(Halt::Pending), Ok(data)) => {
                let missing = evidence.take_missing();
                assert!(!missing.is_empty(), "it waits for evidence and asks for none");
                evidence.extend(missing.into_iter().map(|probe| (probe.clone(), observe(&probe, data))));
            }
            (decided, _) => break decided,
        }
    };
    assert_eq!(format!("{decided:?}"), format!("{:?}", decide(&evidence)));
});

fn event(input: &[u8]) -> Vec<u8> {
    fn fill(value: &mut Value, parts: &[&[u8]]) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| fill(item, parts)),
            Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, parts)),
            Value::String(text) => {
                if let Some(part) = text.strip_prefix('\x1e').and_then(|at| parts.get(at.parse::<usize>().ok()?)) {
                    *text = String::from_utf8_lossy(part).into();
                }
            }
            _ => {}
        }
    }
    let parts: Vec<&[u8]> = input.split(|byte| *byte == 0x1e).collect();
    match serde_json::from_slice::<Value>(parts[0]) {
        Ok(mut event) if parts.len() > 1 => {
            fill(&mut event, &parts);
            event.to_string().into()
        }
        _ => input.into(),
    }
}

/// The world as the event describes it: its inline workspace, and `reports` for what every command writes.
fn observe(probe: &Probe, data: &Value) -> Observation {
    let workspace = &data["workspace"];
    let file = |tree: &str, path: &str| {
        Observation::File(workspace[tree][path].as_str().map(|text| File { text: text.into(), unread: false }))
    };
    let paths = || workspace["files"].as_object().into_iter().flat_map(|files| files.keys().cloned());
    match probe {
        Probe::File { path } => file("files", path),
        Probe::BaseFile { path } => file("base", path),
        Probe::Changes => Observation::Paths(paths().collect()),
        Probe::Search { globs, .. } => {
            let globs = || globs.iter().filter_map(|glob| globset::Glob::new(glob).ok());
            Observation::Paths(paths().filter(|path| globs().any(|it| it.compile_matcher().is_match(path))).collect())
        }
        Probe::Run(run) => {
            let result = StepResult {
                end: End::Exit(i32::from(!run.patch.is_empty())),
                millis: 1,
                output: data["reports"][0]["text"].as_str().unwrap_or_default().into(),
                reports: serde_json::from_value(data["reports"].clone()).unwrap_or_default(),
                again: None,
            };
            Observation::Steps(vec![result; run.steps.len()])
        }
        Probe::Entail { hypothesis, .. } => {
            let entails = (hypothesis.len() % 3 * 5000) as u16;
            Observation::Entailment(Entailment { entails, contradicts: 10_000 - entails })
        }
        Probe::Judge(_) => unreachable!("no judge is configured"),
    }
}
