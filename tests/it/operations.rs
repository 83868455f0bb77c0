//! Telemetry, health, the doctor and what is deployed beside the workers.

use crate::support::bus::{Bus, headers};
use crate::support::http::{Mock, answer, completion};
use crate::support::proxy::{Link, Proxy};
use crate::support::site::{Site, status, text};
use crate::support::{App, GOOD, eventually, finish, project, question, service};
use serde::Deserialize;
use serde_json::Value;
use std::process::Command;

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key].as_array().into_iter().flatten()
}

#[tokio::test]
async fn the_producers_trace_goes_on_to_the_verdict_and_dashboards_name_real_metrics() {
    let collector = Mock::new(|_, _| (200, b"{}".into()));
    let judge =
        Mock::new(|_, earlier| if earlier < 8 { (503, vec![]) } else { completion(&answer("unknown", ""), "stop") });
    let mut app = crate::judge::judged_by(&judge).with("RETRY__DELAY", "100ms");
    app.variables.insert("OTEL_EXPORTER_OTLP_ENDPOINT".into(), collector.url.clone());
    app.variables.insert("OTEL_EXPORTER_OTLP_PROTOCOL".into(), "http/json".into());
    let (mut bus, worker) = (Bus::new(&app).await, Site::start(&app, "worker").await);
    let (trace, producer) = ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7");
    let mut event = crate::judge::unreadable().0;
    event["time"] = chrono::Utc::now().to_rfc3339().into();
    bus.publish("task.completed.bundle", event, headers(&[("traceparent", &format!("00-{trace}-{producer}-01"))]))
        .await;
    let carried = umpired::broker::headers::header(&bus.delivery().await.properties, "traceparent").unwrap();

    eventually("it is confirmed", async || text(worker.get("/metrics")).await.contains("messaging_process")).await;
    let scraped = text(worker.get("/metrics")).await;
    let queries = ["dashboard.json", "alerts.yaml"]
        .map(|name| std::fs::read_to_string(project("deploy/chart/files").join(name)).unwrap());
    for name in regex::Regex::new(r"\b(umpired|messaging)_\w+").unwrap().find_iter(&queries.concat()) {
        assert!(scraped.contains(&format!("\n{}{{", name.as_str())), "{} is not in {scraped}", name.as_str());
    }
    assert_eq!(worker.process.terminate().await, Some(0));
    let exported = collector.requests();
    assert!(exported.iter().any(|it| it.path == "/v1/metrics" && it.body.to_string().contains("umpired.verdicts")));
    let batches =
        exported.iter().flat_map(|it| items(&it.body, "resourceSpans")).flat_map(|it| items(it, "scopeSpans"));
    let spans: Vec<&Value> = batches.flat_map(|it| items(it, "spans")).collect();
    assert!(spans.iter().all(|span| span["traceId"] == trace));
    let root = spans.iter().find(|span| span["events"][0]["name"] == "gen_ai.evaluation.result").unwrap();
    assert_eq!(root["parentSpanId"], producer);
    let child = |name| spans.iter().find(|span| span["name"] == name && span["parentSpanId"] == root["spanId"]);
    for name in ["open workspace", "probe files", "probe judge", "commit"] {
        assert!(child(name).is_some(), "{name}");
    }
    assert_eq!(carried, format!("00-{trace}-{}-01", child("publish verdict").unwrap()["spanId"].as_str().unwrap()));
}

#[tokio::test]
async fn an_outage_makes_a_worker_unready_but_not_unhealthy() {
    let app = App::on_postgres().await;
    let bus = Bus::new(&app).await;
    let (broker, store) = (Proxy::to(&service("UMPIRED_BROKER__URL")).await, Proxy::to(&app.store_url()).await);
    let app = app.with("BROKER__URL", &broker.url).with("STORE__URL", &store.url);
    let worker = Site::start(&app, "worker").await;
    for (id, link) in [("1", &store), ("2", &broker)] {
        eventually("it is ready", async || status(worker.get("/readyz")).await == 200).await;
        link.set(Link::Cut);
        bus.send(&question(id, GOOD)).await;
        eventually("it is not ready", async || status(worker.get("/readyz")).await == 503).await;
        assert_eq!(status(worker.get("/healthz")).await, 200);
        link.set(Link::Up);
    }
}

#[test]
fn only_endless_computing_is_stuck() {
    let (health, no_patience) = (umpired::telemetry::Health::default(), std::time::Duration::ZERO);
    let (_waiting, computing) = (health.waiting_for_store("bundle"), health.computing("dispatch"));
    std::thread::sleep(std::time::Duration::from_millis(1));
    assert!(health.is_stuck(no_patience));
    drop(computing);
    assert!(!health.is_stuck(no_patience));
}

#[test]
fn the_doctor_says_how_to_mend() {
    let well = App::new().with("ENTAILMENT__ENABLED", "false").run(&["doctor"]);
    assert!(well.status == 0 && well.out.contains("python3"), "{well:?}");
    let judge = Mock::new(|_, _| (401, vec![]));
    let ill = crate::judge::judged_by(&judge)
        .with("BROKER__URL", &judge.url.replace("http", "amqp"))
        .with("STORE__URL", "mysql://x");
    let ill = ill.run(&["doctor"]);
    assert_eq!((ill.status, ill.out.matches("broken").count(), ill.out.matches("fix:").count()), (1, 3, 3), "{ill:?}");
}

#[test]
fn the_chart_keeps_its_promises() {
    let mut helm = Command::new("helm");
    helm.args(["template", "u"]).arg(project("deploy/chart"));
    helm.args(["--set", "keda.enabled=true,monitoring.enabled=true,sealer.enabled=true,console.enabled=true"]);
    let rendered = finish(helm, b"");
    assert_eq!(rendered.status, 0, "{}", rendered.err);
    let objects = serde_norway::Deserializer::from_str(&rendered.out).map(|it| Value::deserialize(it).unwrap());
    let deployments: Vec<Value> = objects.filter(|it| it["kind"] == "Deployment").collect();
    assert_eq!(deployments.len(), 5);
    let deadline = umpired::config::Config::defaults().unwrap().engine.limits.deadline.as_secs();
    for deployment in &deployments {
        let pod = &deployment["spec"]["template"]["spec"];
        let (container, is_sealer) = (&pod["containers"][0], deployment["metadata"]["name"] == "u-sealer");
        assert_eq!(pod.to_string().contains("umpired-audit-key"), is_sealer);
        assert!(is_sealer || pod["terminationGracePeriodSeconds"].as_u64().unwrap() > deadline);
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
        // Every argument and variable is one that the program takes.
        let mut app = App::new();
        assert_eq!(
            app.run(&items(container, "args").flat_map(Value::as_str).chain(["--help"]).collect::<Vec<_>>()).status,
            0
        );
        app.variables.extend(
            items(container, "env").filter_map(|it| Some((it["name"].as_str()?.into(), it["value"].as_str()?.into()))),
        );
        assert_eq!(app.run(&["rules"]).status, 0);
    }
}
