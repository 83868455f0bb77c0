//! Writes a verdict's files into a folder workspace: after the commit, before the publish.

use super::{Engine, off_thread};
use crate::event::evidence::Edit;
use crate::event::run::Splice;
use crate::event::{Message, Record, Verifier};
use crate::gather::Failure;
use crate::gather::workspace::Workspace;
use crate::verifiers;
use crate::verifiers::contract::{log, plan::Plan};
use std::sync::Arc;

impl Engine {
    /// Safe to repeat. A failure is logged, and the verdict still goes out.
    pub async fn write_back(self: &Arc<Self>, record: &Record) {
        if !matches!(Verifier::named_by(record.signature.verifier()), Some(Verifier::Bundle | Verifier::Contract)) {
            return;
        }
        let (engine, id, record) = (self.clone(), &record.id, record.clone());
        let cause = match off_thread(move || engine.write_files(record)).await {
            Ok(Ok(())) => return,
            Ok(Err(Failure::Fault(fault))) => fault.0.message,
            Ok(Err(Failure::Outage(cause))) | Err(super::Outage(cause)) => cause,
        };
        tracing::warn!(record = id, cause, "the verdict's files were not written");
    }

    fn write_files(&self, record: Record) -> Result<(), Failure> {
        let context = record.read_context().map_err(|error| Failure::Outage(error.to_string()))?;
        if context.edits.is_empty() {
            return Ok(());
        }
        let message = Message { body: record.event, transport: context.transport };
        let task = self.decider.read(&message);
        let spec = task
            .verifier
            .zip(task.data.as_ref().ok())
            .and_then(|(verifier, data)| verifiers::workspace(verifier, data));
        let Some(path) = spec.as_ref().and_then(|spec| spec.get("path")).filter(|path| !path.is_null()) else {
            return Ok(());
        };
        let local = message.transport.local_folder.as_deref();
        let tree = Workspace::open(&serde_json::json!({ "path": path }), local, &self.settings.gather.workspace)?.tree;
        let _turn = tree.lock()?;
        let stale = || Failure::Outage("what was judged has changed since".into());
        for edit in &context.edits {
            match edit {
                Edit::Report { .. } if context.workspace != Some(tree.digest()?) => return Err(stale()),
                Edit::Report { path, text } => tree.replace(path, text.as_bytes())?,
                Edit::Plan(edit) => {
                    let read = |path| Ok::<_, Failure>(tree.read(path, u64::MAX)?.flatten());
                    let plan = read(&edit.path)?.ok_or_else(stale)?;
                    // It was judged with its secrets masked, which moves no offset.
                    let splices =
                        Plan::parse(&self.gatherer.mask.bytes(&plan)).set_states(&edit.units).ok_or_else(stale)?;
                    let log = read(&edit.log_path)?.map(|log| String::from_utf8_lossy(&log).into_owned());
                    tree.replace(&edit.log_path, log::after(edit, log.as_deref()).as_bytes())?;
                    tree.replace(&edit.path, &Splice::apply(&plan, &splices))?;
                }
            }
        }
        Ok(())
    }
}
