//! The JSON API.

use super::{App, Problem};
use crate::engine::{self, Dossier, Identity, Ruling, Step};
use crate::event::task::{ATTRIBUTES, without_bom};
use crate::event::{Message, Outcome, Record, Transport};
use crate::store::{Filter, Position};
use crate::telemetry::{Trace, metrics};
use axum::body::{Body, Bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

const MAX_PAGE: usize = 500;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/v1/verify", post(verify))
        .route("/v1/records", get(list))
        .route("/v1/records/{id}", get(show))
        .route("/v1/records/{id}/override", post(overrule))
        .route("/v1/openapi.json", get(async || Json(super::documents::openapi())))
}

fn json(bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], bytes).into_response()
}

async fn verify(State(app): State<Arc<App>>, headers: HeaderMap, body: Body) -> Result<Response, Problem> {
    let limit = app.engine.settings.limits.event_bytes;
    let too_large =
        |_| Problem(StatusCode::PAYLOAD_TOO_LARGE, format!("the event is over limits.event_bytes ({limit})"));
    let body = axum::body::to_bytes(body, limit).await.map_err(too_large)?.into();
    let attribute = |name: &&str| {
        let value =
            headers.get(format!("ce-{name}")).or_else(|| headers.get(*name).filter(|_| name.starts_with("trace")))?;
        Some((name.to_string(), percent_encoding::percent_decode(value.as_bytes()).decode_utf8_lossy().into_owned()))
    };
    let transport = Transport { attributes: ATTRIBUTES.iter().filter_map(attribute).collect(), ..Transport::default() };
    let engine = app.engine.clone();
    let (trace, step) = engine::off_thread(move || {
        let mut job = engine.read(Message { body, transport }, Identity::OfTheWork);
        job.trace = Trace::serving("POST /v1/verify", &job.task.attributes);
        (job.trace.clone(), engine.begin(job))
    })
    .await?;
    let record = match step {
        Step::Done(record) => *record,
        Step::NeedsEvidence(job) => {
            let turns = job.task.verifier.and_then(|verifier| app.turns.get(&verifier));
            let _turn = futures_util::future::OptionFuture::from(turns.map(|turns| turns.acquire())).await;
            app.engine.finish(*job, Some(&app.store)).await?
        }
    };
    let committing = trace.child("commit");
    let record = app.commits.commit(record).await?;
    drop(committing);
    if record.is_new() {
        metrics::recorded(&record);
    }
    trace.verdict(&record);
    app.engine.write_back(&record).await;
    Ok(json(record.verdict))
}

/// An empty value is no filter.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// `pass`, `unsure`, `fail` or `error`.
    pub outcome: String,
    pub verifier: String,
    /// Such as `dispatch/atomicity`.
    pub rule: String,
    pub subject: String,
    /// A date, an RFC 3339 time, or an age such as `2h`.
    pub since: String,
    pub until: String,
    /// The `next` of the page before.
    pub before: String,
    /// 50 by default, and at most 500.
    pub limit: Option<usize>,
}

impl Search {
    /// The records, and where the next page starts.
    pub(super) async fn run(&self, app: &App) -> Result<(Vec<Record>, Option<String>), Problem> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let time = |name, text| {
            let parsed = given(text).as_deref().map(engine::parse_time).transpose();
            parsed.map_err(|cause| Problem::bad_request(format!("{name}: {cause}")))
        };
        let outcome = |name: String| {
            Outcome::named(&name.to_lowercase())
                .ok_or_else(|| Problem::bad_request("outcome: expected pass, unsure, fail or error"))
        };
        let position = |text: String| {
            let parts =
                text.split_once('_').and_then(|(micros, id)| Some((micros.parse().ok()?, id.replace('\0', ""))));
            let (micros, id) = parts.ok_or_else(|| Problem::bad_request("before: expected the `next` of a page"))?;
            Ok::<_, Problem>(Position { micros, id, revision: 0 })
        };
        let filter = Filter {
            outcome: given(&self.outcome).map(outcome).transpose()?,
            verifier: given(&self.verifier.to_lowercase()),
            rule: given(&self.rule.to_lowercase()),
            subject: given(&self.subject),
            since: time("since", &self.since)?,
            until: time("until", &self.until)?,
        };
        let (before, limit) =
            (given(&self.before).map(position).transpose()?, self.limit.unwrap_or(50).clamp(1, MAX_PAGE));
        let records = app.store.list(&filter, before.as_ref(), limit).await?;
        let last = records.last().filter(|_| records.len() == limit).map(Position::of);
        Ok((records, last.map(|last| format!("{}_{}", last.micros, last.id))))
    }
}

async fn list(State(app): State<Arc<App>>, search: Result<Query<Search>, QueryRejection>) -> Result<Response, Problem> {
    let (records, next) = search.map_err(Problem::bad_request)?.run(&app).await?;
    let verdicts = records.iter().map(|record| &record.verdict[..]).collect::<Vec<_>>().join(&b","[..]);
    let end = format!("],\"next\":{}}}", serde_json::json!(next));
    Ok(json([b"{\"records\":[", &verdicts[..], end.as_bytes()].concat()))
}

async fn show(State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Response, Problem> {
    let dossier = Dossier::load(&app.store, &id).await?.ok_or_else(|| Problem::no_record(&id))?;
    Ok(Json(dossier.to_json()).into_response())
}

async fn overrule(State(app): State<Arc<App>>, Path(id): Path<String>, body: Bytes) -> Result<Response, Problem> {
    let ruling: Ruling = serde_json::from_slice(without_bom(&body)).map_err(Problem::bad_request)?;
    Ok(json(app.overrule(&id, &ruling).await?.verdict))
}
