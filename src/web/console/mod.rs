//! The review console: pages rendered on the server, with no script. Templates escape all that they print.

mod counts;
mod exhibits;
mod overview;
mod record;

pub use counts::Counts;

use super::api::Search;
use super::{App, Problem, guard};
use crate::engine::Ruling;
use crate::event::{Outcome, Record, VerdictEvent, Verifier};
use askama::Template;
use axum::extract::rejection::{FormRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use serde::Deserialize;
use std::sync::Arc;

pub fn routes() -> Router<Arc<App>> {
    let style = [(header::CONTENT_TYPE, "text/css"), (header::CACHE_CONTROL, "max-age=300")];
    Router::new()
        .route("/", get(overview::page))
        .route("/records", get(list))
        .route("/review", get(review))
        .route("/records/{id}", get(record::page))
        .route("/records/{id}/override", post(overrule))
        .route("/sign-in", get(async || render(&SignIn { frame: Frame::bare(), was_wrong: false })).post(sign_in))
        .route(
            "/sign-out",
            post(async || ([(header::SET_COOKIE, guard::ended_session_cookie())], Redirect::to("/sign-in"))),
        )
        .route("/style.css", get(async move || (style, include_str!("style.css"))))
}

/// What surrounds every page.
struct Frame {
    section: &'static str,
    can_sign_out: bool,
}

impl Frame {
    fn of(app: &App, section: &'static str) -> Self {
        Self { section, can_sign_out: app.guard.has_token() }
    }

    fn bare() -> Self {
        Self { section: "", can_sign_out: false }
    }
}

type Page = Result<Response, Trouble>;

fn render(page: &impl Template) -> Response {
    page.render().map_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response(), |html| Html(html).into_response())
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble {
    frame: Frame,
    status: StatusCode,
    cause: String,
}

impl<E: Into<Problem>> From<E> for Trouble {
    fn from(error: E) -> Self {
        let Problem(status, cause) = error.into();
        Self { frame: Frame { section: "trouble", can_sign_out: false }, status, cause }
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        (self.status, render(&self)).into_response()
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    frame: Frame,
    was_wrong: bool,
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
}

async fn sign_in(State(app): State<Arc<App>>, headers: HeaderMap, Form(given): Form<Credentials>) -> Response {
    match app.guard.is_token(&given.token) || !app.guard.has_token() {
        true => ([(header::SET_COOKIE, app.guard.session_cookie(&headers))], Redirect::to("/")).into_response(),
        false => (StatusCode::UNAUTHORIZED, render(&SignIn { frame: Frame::bare(), was_wrong: true })).into_response(),
    }
}

#[derive(Template)]
#[template(path = "list.html")]
struct List {
    frame: Frame,
    search: Search,
    verdicts: Vec<VerdictEvent>,
    /// The query of the next page.
    older: Option<String>,
}

async fn list(State(app): State<Arc<App>>, search: Result<Query<Search>, QueryRejection>) -> Page {
    listed(&app, search.map_err(Problem::bad_request)?.0, "records").await
}

async fn review(State(app): State<Arc<App>>, search: Result<Query<Search>, QueryRejection>) -> Page {
    let search = Search { outcome: "unsure".into(), limit: Some(20), ..search.map_err(Problem::bad_request)?.0 };
    listed(&app, search, "review").await
}

async fn listed(app: &App, search: Search, section: &'static str) -> Page {
    let (records, next) = search.run(app).await?;
    let query = |before: String| {
        let Search { outcome, verifier, rule, subject, since, until, .. } = &search;
        let names = ["outcome", "verifier", "rule", "subject", "since", "until", "before"];
        let pairs = names.into_iter().zip([outcome, verifier, rule, subject, since, until, &before]);
        url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.filter(|(_, it)| !it.is_empty()))
            .finish()
    };
    let (verdicts, older) = (records.iter().flat_map(Record::read_verdict).collect(), next.map(query));
    Ok(render(&List { frame: Frame::of(app, section), search, verdicts, older }))
}

#[derive(Deserialize)]
struct Return {
    to: Option<String>,
}

async fn overrule(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Query(back): Query<Return>,
    ruling: Result<Form<Ruling>, FormRejection>,
) -> Page {
    let record = app.overrule(&id, &ruling.map_err(Problem::bad_request)?.0).await?;
    let target =
        if back.to.as_deref() == Some("review") { "/review".into() } else { format!("/records/{}", record.id) };
    Ok(Redirect::to(&target).into_response())
}

/// What a person would call the task.
fn title(verdict: &VerdictEvent) -> &str {
    verdict
        .subject
        .as_deref()
        .or(verdict.data.task.id.as_deref())
        .filter(|it| !it.trim().is_empty())
        .unwrap_or(&verdict.id)
}
