//! One record's page.

use super::exhibits::{self, Command, Exhibit, Marked};
use super::{App, Frame, Page, Problem, render, title};
use crate::engine::{Dossier, off_thread};
use crate::event::{Finding, Message, VerdictEvent};
use crate::verifiers::contract::Clause;
use askama::Template;
use axum::extract::{Path, State};
use serde_json::Value;
use std::sync::Arc;

#[derive(Template)]
#[template(path = "record.html")]
struct RecordPage<'a> {
    frame: Frame,
    dossier: &'a Dossier,
    verdict: &'a VerdictEvent,
    findings: Vec<(&'a Finding, Option<Exhibit>)>,
    answer: Vec<Marked<'a>>,
    units: Vec<(String, Vec<Clause>)>,
    commands: Vec<Command<'a>>,
    sources: [(&'static str, String); 3],
}

pub(super) async fn page(State(app): State<Arc<App>>, Path(id): Path<String>) -> Page {
    let dossier = Dossier::load(&app.store, &id).await?.ok_or_else(|| Problem::no_record(&id))?;
    Ok(off_thread(move || {
        let verdict = dossier.verdict();
        let recorded = app.engine.decider.under(dossier.settings.to_string().as_bytes());
        let decider = recorded.as_ref().unwrap_or(&app.engine.decider);
        let task =
            decider.read(&Message { body: dossier.latest.event.clone(), transport: dossier.context.transport.clone() });
        let data = task.data.as_ref().unwrap_or(&Value::Null);
        let report = verdict.data.read_report();
        let exhibit = |finding| (finding, exhibits::at(finding, data, &report, &dossier.evidence));
        render(&RecordPage {
            frame: Frame::of(&app, "records"),
            dossier: &dossier,
            verdict,
            findings: verdict.data.findings.iter().map(exhibit).collect(),
            answer: exhibits::marked(data["executor_final_answer"].as_str().unwrap_or_default(), &report),
            units: decider.clauses(&task, &dossier.evidence, dossier.context.judged_at),
            commands: exhibits::commands(&dossier.evidence),
            sources: [("Report", &report), ("Task event", &dossier.event()), ("Settings", &dossier.settings)]
                .map(|(name, value)| (name, exhibits::shortened(&format!("{value:#}"), 200_000))),
        })
    })
    .await?)
}
