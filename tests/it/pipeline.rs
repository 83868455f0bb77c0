//! The worker, against real RabbitMQ and PostgreSQL.

use crate::support::bus::{Bus, body, headers, listen, next};
use crate::support::proxy::{Link, Proxy};
use crate::support::{App, GOOD, assert_verdict, eventually, finish, project, question, service};
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use serde_json::json;
use std::process::Command;

#[tokio::test]
async fn every_envelope_form_gets_its_verdict() {
    let app = App::on_postgres().await;
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    let data = json!({"calls": [["query", GOOD]]});
    for prefix in ["cloudEvents_", "cloudEvents:", "ce-", ""] {
        let names = ["id", "source", "type", "specversion"].map(|name| format!("{prefix}{name}"));
        let properties = headers(&[
            (&names[0], prefix),
            (&names[1], "/agent"),
            (&names[2], "task.completed.dispatch"),
            (&names[3], "1.0"),
        ]);
        bus.publish("task.completed", &data, properties).await;
        assert_eq!(bus.verdict().await["data"]["task"], json!({"source": "/agent", "id": prefix}));
    }
    bus.publish("no.such.key", &data, BasicProperties::default().with_message_id("by-property".into())).await;
    assert_eq!(bus.verdict().await["data"]["task"]["id"], "by-property");
    // The type wins over the routing key.
    bus.publish("task.completed.bundle", question("misrouted", GOOD), BasicProperties::default()).await;
    assert_verdict(&bus.verdict().await, "pass", None);

    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let dapr =
        json!({"specversion": "1.0", "id": "dapr", "type": "com.dapr.event.sent", "traceparent": trace, "data": data});
    let mut replies = listen(&bus.channel).await;
    let properties = BasicProperties::default().with_content_type("text/plain".into());
    bus.publish("", dapr, properties.with_correlation_id("c-7".into()).with_reply_to(replies.queue())).await;
    let verdict = bus.delivery().await;
    assert_eq!(verdict.routing_key.as_str(), "verdict.pass.dispatch.approved");
    assert_eq!(verdict.properties.correlation_id().as_ref().unwrap().as_str(), "c-7");
    assert_eq!(verdict.properties.content_type().as_ref().unwrap().as_str(), "application/cloudevents+json");
    assert_eq!(umpired::broker::headers::header(&verdict.properties, "traceparent").unwrap(), trace);
    assert_eq!(next(&mut replies).await.data, verdict.data);
}

#[tokio::test]
async fn bad_input_is_recorded_and_repeats_are_identical() {
    let app = App::new();
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    bus.publish("task.completed", "not json", BasicProperties::default()).await;
    let refused = bus.verdict().await;
    assert_eq!(refused["type"], "verdict.error.unknown.error");
    assert_eq!(app.run(&["records", "show", "--json", refused["id"].as_str().unwrap()]).json()["event"], "not json");
    let mut seen = Vec::new();
    for prompt in [GOOD, GOOD, "Count the days"] {
        bus.send(&question("same-id", prompt)).await;
        seen.push(bus.delivery().await);
    }
    assert_eq!(seen[0].data, seen[1].data);
    assert_verdict(&body(&seen[2]), "fail", None);
    assert_eq!(app.records().len(), 3);

    bus.channel.basic_qos(100, Default::default()).await.unwrap();
    let mut from_start = FieldTable::default();
    from_start.insert("x-stream-offset".into(), AMQPValue::LongString("first".into()));
    let stream = format!("{}.audit", app.name).into();
    let mut audit = bus.channel.basic_consume(stream, "".into(), Default::default(), from_start).await.unwrap();
    assert_eq!(next(&mut audit).await.data, b"not json");
    assert_eq!(body(&next(&mut audit).await), refused);
}

#[tokio::test]
async fn a_source_feeds_its_lane_and_a_queue_with_other_arguments_is_used() {
    let app = App::new();
    let exchange = format!("{}-agents", app.name);
    let app = app.configured(&format!(
        "[broker]\nsources = [{{ exchange = '{exchange}', routing_key = 'plan.*', verifier = 'dispatch' }}]"
    ));
    let mut bus = Bus::new(&app).await;
    let app = app.with("BROKER__AUDIT_MAX_BYTES", "5000000");
    let _worker = app.spawn(&["worker", "--lanes", "dispatch"]);
    bus.publish_to(&exchange, "plan.ready", b"{}", BasicProperties::default()).await;
    assert_eq!(bus.verdict().await["type"], "verdict.error.dispatch.error");
    assert_eq!(bus.queue("tasks.bundle").await.1, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn outages_are_waited_out() {
    let app = App::on_postgres().await;
    let mut bus = Bus::new(&app).await;
    let (store, broker) = (Proxy::to(&app.store_url()).await, Proxy::to(&service("UMPIRED_BROKER__URL")).await);
    let app = app.with("STORE__URL", &store.url).with("BROKER__URL", &broker.url);
    store.set(Link::Cut);
    let worker = app.spawn(&["worker"]);
    for (index, (proxy, fault)) in
        [(&store, Link::Cut), (&store, Link::Cut), (&broker, Link::Cut), (&store, Link::Stalled)]
            .into_iter()
            .enumerate()
    {
        proxy.set(fault);
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        bus.send(&question(&index.to_string(), GOOD)).await;
        assert!(bus.is_silent().await, "nothing may be published without a record");
        proxy.set(Link::Up);
        let id = index.to_string();
        while bus.verdict().await["data"]["task"]["id"] != id {}
    }
    bus.channel.queue_delete(format!("{}.tasks.dispatch", app.name).into(), Default::default()).await.unwrap();
    eventually("the queue is back", async || bus.queue("tasks.dispatch").await.1 == 1).await;
    bus.send(&question("after", GOOD)).await;
    assert_eq!(bus.verdict().await["data"]["task"]["id"], "after");
    assert_eq!(worker.terminate().await, Some(0));
    assert_eq!(app.records().len(), 5);
}

#[tokio::test]
async fn a_drained_worker_repeats_nothing() {
    let app = App::on_postgres().await;
    let mut bus = Bus::new(&app).await;
    let events: String = (0..3000).map(|index| format!("{}\n", question(&index.to_string(), GOOD))).collect();
    assert_eq!(app.feed(&["submit", "-"], events.as_bytes()).status, 0);
    let first = app.spawn(&["worker"]);
    let mut ids = std::collections::BTreeSet::from([bus.verdict().await["id"].to_string()]);
    assert_eq!(first.terminate().await, Some(0));
    let _second = app.spawn(&["worker"]);
    while ids.len() < 3000 {
        assert!(ids.insert(bus.verdict().await["id"].to_string()));
    }
    assert!(bus.is_silent().await);
}

#[tokio::test]
async fn killing_the_worker_loses_nothing() {
    let app = App::on_postgres().await;
    let _bus = Bus::new(&app).await;
    let mut client = Command::new("python3");
    client
        .arg(project("tests/kill_client.py"))
        .args([env!("CARGO_BIN_EXE_umpired"), "20000", "5"])
        .envs(&app.variables);
    let ran = finish(client, b"");
    assert_eq!((&ran.json()["delivered"], &ran.json()["differing_repeats"]), (&json!(20000), &json!(0)), "{ran:?}");
    assert_eq!(app.records().len(), 20000);
}

#[tokio::test]
async fn submit_waits_in_input_order_over_tls() {
    let app = App::new().with("BROKER__URL", &service("SERVICES_AMQPS_URL"));
    app.write("tasks.jsonl", format!("{}\n{{\n{}\n", question("1", "Count"), question("2", GOOD)));
    assert_eq!(app.run(&["submit", "tasks.jsonl"]).status, 5, "an unknown authority must be refused");
    let app = app.with("BROKER__CA_FILE", &format!("{}/ca.pem", service("SERVICES")));
    assert_eq!(app.run(&["submit", "--wait", "--timeout", "3s", "tasks.jsonl"]).status, 5);
    let _worker = app.spawn(&["worker"]);
    let ran = app.run(&["submit", "--wait", "--quiet", "tasks.jsonl"]);
    assert_eq!((ran.status, &*ran.out), (4, "rejected\nerror\napproved\n"));
}

#[tokio::test]
async fn what_the_store_refuses_is_dead_until_requeued() {
    let app = App::on_postgres().await;
    let mut bus = Bus::new(&app).await;
    assert!(app.records().is_empty());
    app.sql("ALTER TABLE records ADD CONSTRAINT numeric_subject CHECK (('0' || subject)::int >= 0)").await;
    let mut refused = question("refused", GOOD);
    refused["subject"] = "x".into();
    bus.send(&refused).await;
    bus.send(&question("fine", GOOD)).await;
    let _worker = app.spawn(&["worker"]);
    assert_eq!(bus.verdict().await["data"]["task"]["id"], "fine");
    eventually("it is dead", async || bus.queue("dead").await.0 == 1).await;
    assert_eq!(app.run(&["dead", "list", "--json"]).json()["id"], "refused");
    eventually("listing gave it back", async || bus.queue("dead").await.0 == 1).await;
    app.sql("ALTER TABLE records DROP CONSTRAINT numeric_subject").await;
    assert_eq!(app.run(&["dead", "requeue"]).status, 0);
    assert_eq!(bus.verdict().await["data"]["task"]["id"], "refused");
}

#[tokio::test]
async fn an_innocent_suspect_is_verified_in_a_child() {
    let app = App::new();
    let mut bus = Bus::new(&app).await;
    bus.send(&question("1", GOOD)).await;
    for _ in 0..4 {
        bus.bounce("tasks.dispatch", true).await;
    }
    let _worker = app.spawn(&["worker"]);
    assert_verdict(&bus.verdict().await, "pass", None);
}
