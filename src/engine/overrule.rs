//! A person's override: a further revision of a record, published like any verdict.

use super::{Dossier, Engine, now};
use crate::event::verdict::Override;
use crate::event::{Message, Outcome, Record, Verifier};
use crate::store::{self, Store};
use crate::verifiers;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

const MAX_TEXT_BYTES: usize = 4000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Ruling {
    /// `pass`, `unsure` or `fail`.
    pub outcome: Outcome,
    pub reason: String,
    /// Who decided.
    #[serde(default)]
    pub by: String,
}

#[derive(Debug, thiserror::Error)]
pub enum OverruleError {
    #[error("there is no record {0}; `umpired records list` shows the ids")]
    NoRecord(String),
    #[error("{0}")]
    Invalid(&'static str),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Engine {
    /// Commits the revision and redoes the write-backs. The same ruling twice is one revision.
    pub async fn overrule(self: &Arc<Self>, store: &Store, id: &str, ruling: &Ruling) -> Result<Record, OverruleError> {
        let (reason, by) =
            (ruling.reason.trim(), Some(ruling.by.trim()).filter(|by| !by.is_empty()).unwrap_or("unnamed"));
        if ruling.outcome == Outcome::Error {
            return Err(OverruleError::Invalid("outcome: expected pass, unsure or fail"));
        }
        if reason.is_empty() || reason.len().max(by.len()) > MAX_TEXT_BYTES {
            return Err(OverruleError::Invalid("reason: say why, in 1 to 4,000 bytes"));
        }
        let record = loop {
            let dossier = Dossier::load(store, id).await?.ok_or_else(|| OverruleError::NoRecord(id.into()))?;
            let last = &dossier.verdict().data;
            if last.outcome == ruling.outcome
                && last.overruled.as_ref().is_some_and(|it| it.by == by && it.reason == reason)
            {
                break dossier.latest;
            }
            let overruled = Override { by: by.into(), reason: reason.into(), was: last.outcome };
            let revision = self.revision(dossier, ruling.outcome, overruled);
            // Otherwise someone else took that number, and this ruling comes after theirs.
            if store.revise(&revision).await? {
                break revision;
            }
        };
        self.write_back(&record).await;
        Ok(record)
    }

    fn revision(&self, dossier: Dossier, outcome: Outcome, overruled: Override) -> Record {
        // From the verifier's own verdict, so that a ruling undoes the one before it.
        let mut event = dossier.verdicts[0].clone();
        let Dossier { latest, mut context, .. } = dossier;
        let verdict = &mut event.data;
        let word = Verifier::named_by(&verdict.verifier).map_or(outcome.name(), |verifier| verifier.word(outcome));
        (verdict.outcome, verdict.verdict, verdict.next) = (outcome, word.into(), outcome.usual_next());
        verdict.overruled = Some(overruled);
        verdict.record.revision = latest.revision + 1;
        let message = Message { body: latest.event, transport: context.transport.clone() };
        verifiers::overrule(verdict, &mut context.edits, &self.decider.read(&message).data.unwrap_or_default());
        (event.kind, event.time) = (verdict.kind(), now());
        Record::new(latest.task_key, message.body, context, event)
    }
}
