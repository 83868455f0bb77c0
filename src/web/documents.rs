//! JSON Schemas, AsyncAPI and OpenAPI, generated from the types. docs/schemas holds them as files.

use super::api::Search;
use crate::engine::Ruling;
use crate::event::{VerdictEvent, Verifier};
use crate::verifiers::{acceptance, bundle, contract, dispatch, grounding};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, schema_for};
use serde_json::{Map, Value, json};

/// A CloudEvents 1.0 envelope around a verifier's input. A bare `data` object is accepted too.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "events are read leniently; this is the form to send")]
struct TaskEvent {
    specversion: Option<String>,
    id: Option<String>,
    source: Option<String>,
    /// Its last word names the verifier, as in `task.completed.dispatch`.
    r#type: Option<String>,
    subject: Option<String>,
    time: Option<chrono::DateTime<chrono::Utc>>,
    /// Counts from 1.
    attempt: Option<u32>,
    correlationid: Option<String>,
    traceparent: Option<String>,
    tracestate: Option<String>,
    /// The verifier's input.
    data: Value,
}

/// By file name.
pub fn all() -> Vec<(&'static str, Value)> {
    vec![
        ("task-event.json", schema_for!(TaskEvent).into()),
        ("verdict-event.json", schema_for!(VerdictEvent).into()),
        ("dispatch-report.json", schema_for!(dispatch::Report).into()),
        ("acceptance-report.json", schema_for!(acceptance::Report).into()),
        ("bundle-report.json", schema_for!(bundle::Report).into()),
        ("grounding-report.json", schema_for!(grounding::Report).into()),
        ("contract-report.json", schema_for!(contract::Report).into()),
        ("asyncapi.json", asyncapi()),
        ("openapi.json", openapi()),
    ]
}

fn schemas(settings: SchemaSettings) -> Map<String, Value> {
    let mut generator = settings.with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    generator.subschema_for::<TaskEvent>();
    generator.subschema_for::<VerdictEvent>();
    generator.subschema_for::<Ruling>();
    generator.take_definitions(true)
}

fn schema(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn info() -> Value {
    json!({"title": "umpired", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")})
}

fn asyncapi() -> Value {
    let channel = |exchange: &str, address: &str, parameters: Value, message: &str| {
        json!({
            "address": address,
            "parameters": parameters,
            "messages": {message: {"contentType": "application/cloudevents+json", "payload": schema(message)}},
            "bindings": {"amqp": {"is": "routingKey", "exchange": {"name": exchange, "type": "topic", "durable": true}}},
        })
    };
    let verifiers = Verifier::ALL.map(Verifier::name);
    let of_verdicts = json!({
        "outcome": {"enum": crate::event::Outcome::ALL},
        "verifier": {"description": "One of the five, or unknown."},
        "verdict": {"description": "The verifier's own word, in lower case."},
    });
    json!({
        "asyncapi": "3.0.0",
        "info": info(),
        "servers": {"rabbitmq": {"host": "127.0.0.1:5672", "protocol": "amqp"}},
        "channels": {
            "tasks": channel("umpired.tasks", "task.completed.{verifier}", json!({"verifier": {"enum": verifiers}}), "TaskEvent"),
            "verdicts": channel("umpired.verdicts", "verdict.{outcome}.{verifier}.{verdict}", of_verdicts, "VerdictEvent"),
        },
        "operations": {
            "receiveTask": {"action": "receive", "channel": {"$ref": "#/channels/tasks"}},
            "sendVerdict": {"action": "send", "channel": {"$ref": "#/channels/verdicts"}},
        },
        "components": {"schemas": schemas(SchemaSettings::draft07())},
    })
}

pub fn openapi() -> Value {
    let body = |schema: Value| json!({"required": true, "content": {"application/json": {"schema": schema}}});
    let answers = |about: &str, schema: Value| {
        let problem = json!({"type": "object", "properties": {"error": {"type": "string"}}});
        json!({
            "200": {"description": about, "content": {"application/json": {"schema": schema}}},
            "default": {
                "description": "400 a wrong request, 401 no token, 403 another site, 404 no such record, 413 too large, 503 an outage.",
                "content": {"application/json": {"schema": problem}},
            },
        })
    };
    let search = Value::from(schema_for!(Search));
    let in_query = |(name, schema)| json!({"name": name, "in": "query", "schema": schema});
    let filters: Vec<Value> = search["properties"].as_object().into_iter().flatten().map(in_query).collect();
    let id = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let page = json!({"type": "object", "properties": {
        "records": {"type": "array", "items": schema("VerdictEvent")},
        "next": {"type": ["string", "null"]},
    }});
    let record = json!({"type": "object", "properties": {
        "id": {"type": "string"}, "revision": {"type": "integer"}, "event": {}, "verdict": schema("VerdictEvent"),
        "earlier_verdicts": {"type": "array", "items": schema("VerdictEvent")},
        "context": {"type": "object"}, "evidence": {"type": "array"}, "settings": {"type": "object"},
    }});
    json!({
        "openapi": "3.1.0",
        "info": info(),
        "security": [{"token": []}],
        "paths": {
            "/v1/verify": {"post": {
                "operationId": "verify",
                "summary": "Verify a task event and record the verdict, which is not published",
                "requestBody": body(schema("TaskEvent")),
                "responses": answers("The verdict event, whatever its outcome.", schema("VerdictEvent")),
            }},
            "/v1/records": {"get": {
                "operationId": "listRecords",
                "summary": "The latest verdict of each record, newest first",
                "parameters": filters,
                "responses": answers("One page.", page),
            }},
            "/v1/records/{id}": {"get": {
                "operationId": "showRecord",
                "summary": "One record, with its event and evidence",
                "parameters": id,
                "responses": answers("The record.", record),
            }},
            "/v1/records/{id}/override": {"post": {
                "operationId": "overrideRecord",
                "summary": "Overrule a verdict, and publish the new revision",
                "parameters": id,
                "requestBody": body(schema("Ruling")),
                "responses": answers("The new verdict event.", schema("VerdictEvent")),
            }},
        },
        "components": {
            "schemas": schemas(SchemaSettings::draft2020_12()),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}
