//! Judges in this process, for events that need no evidence.

use serde_json::Value;
use std::sync::{Arc, LazyLock};
use umpired::config::Config;
use umpired::engine::{Engine, Identity, Step};
use umpired::event::Message;

static ENGINE: LazyLock<Arc<Engine>> = LazyLock::new(|| Engine::new(Config::defaults().unwrap().engine));

pub fn judge_bytes(body: &[u8]) -> Value {
    judge_with(&ENGINE, body)
}

pub fn judge_without_models(event: &Value) -> Value {
    static WITHOUT_MODELS: LazyLock<Arc<Engine>> = LazyLock::new(|| {
        let mut settings = Config::defaults().unwrap().engine;
        settings.verifiers.entailment = false;
        Engine::new(settings)
    });
    judge_with(&WITHOUT_MODELS, event.to_string().as_bytes())
}

fn judge_with(engine: &Engine, body: &[u8]) -> Value {
    match engine.begin(engine.read(Message { body: body.to_vec(), ..Default::default() }, Identity::OfTheWork)) {
        Step::Done(record) => serde_json::from_slice(&record.verdict).unwrap(),
        Step::NeedsEvidence(_) => panic!("it needs evidence"),
    }
}

pub fn judge(event: &Value) -> Value {
    judge_bytes(event.to_string().as_bytes())
}
