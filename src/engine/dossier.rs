//! One record with everything that it refers to, read back for a person.

use crate::event::evidence::Evidence;
use crate::event::record::Context;
use crate::event::task::without_bom;
use crate::event::{Digest, Record, VerdictEvent};
use crate::store::{self, Store};
use serde_json::{Value, json};
use std::collections::HashMap;

pub struct Dossier {
    pub latest: Record,
    /// Of the first revision, as the verifier left it.
    pub context: Context,
    /// Every revision's verdict, oldest first, whole even where the published one was truncated.
    pub verdicts: Vec<VerdictEvent>,
    pub evidence: Evidence,
    pub settings: Value,
}

impl Dossier {
    pub async fn load(store: &Store, id: &str) -> Result<Option<Self>, store::Error> {
        let damaged = |error: serde_json::Error| {
            store::Error::Refused(format!("record {id} is damaged ({error}); run `umpired audit check`"))
        };
        let mut revisions = store.revisions(&[&id.trim().to_lowercase()]).await?;
        let contexts = revisions.iter().map(Record::read_context).collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let digests: Vec<Digest> = contexts.iter().flat_map(Context::blobs).collect();
        let blobs: HashMap<_, _> =
            store.blobs(&digests).await?.into_iter().map(|blob| (blob.digest, blob.bytes)).collect();
        let blob = |digest: &Digest| blobs.get(digest).map_or(&[][..], |bytes| bytes);
        let verdict = |(record, context): (&Record, &Context)| {
            let published = record.read_verdict()?;
            let Some(whole) = &context.overflow else { return Ok(published) };
            let mut whole: VerdictEvent = serde_json::from_slice(blob(whole))?;
            whole.data.record = published.data.record;
            Ok(whole)
        };
        let verdicts = revisions.iter().zip(&contexts).map(verdict).collect::<Result<_, _>>().map_err(damaged)?;
        let (Some(latest), Some(context)) = (revisions.pop(), contexts.into_iter().next()) else { return Ok(None) };
        let evidence = Evidence::from_blobs(context.evidence.iter().map(blob)).map_err(damaged)?;
        let settings = serde_json::from_slice(blob(&context.settings)).map_err(damaged)?;
        Ok(Some(Self { latest, context, verdicts, evidence, settings }))
    }

    /// The verdict that now stands.
    pub fn verdict(&self) -> &VerdictEvent {
        &self.verdicts[self.verdicts.len() - 1]
    }

    /// The event as JSON, or as text where it is not JSON.
    pub fn event(&self) -> Value {
        let bytes = &self.latest.event;
        serde_json::from_slice(without_bom(bytes)).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
    }

    pub fn to_json(&self) -> Value {
        let evidence: Vec<Value> = self
            .evidence
            .entries()
            .map(|(probe, observation)| json!({"probe": probe, "observation": observation}))
            .collect();
        json!({
            "id": self.latest.id,
            "revision": self.latest.revision,
            "event": self.event(),
            "verdict": self.verdict(),
            "earlier_verdicts": self.verdicts[..self.verdicts.len() - 1],
            "context": self.context,
            "evidence": evidence,
            "settings": self.settings,
        })
    }
}
