//! The HTTP API and the console.

use crate::support::bus::Bus;
use crate::support::site::{Site, json, status, text};
use crate::support::tasks::{Task, WRONG_FARE};
use crate::support::{App, GOOD, assert_verdict, project, question};
use serde_json::json;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[tokio::test]
async fn the_api_verifies_lists_shows_and_overrules() {
    let app = App::on_postgres().await.with("LIMITS__EVENT_BYTES", "5000");
    let (mut bus, site) = (Bus::new(&app).await, Site::start(&app, "serve").await);
    let verdict = json(site.post("/v1/verify", question("1", GOOD))).await;
    assert_verdict(&verdict, "pass", None);
    assert_eq!(json(site.post("/v1/verify", question("1", GOOD))).await, verdict);
    let bare = site.post("/v1/verify", json!({"calls": [["query", "Count"]]})).header("ce-id", "caf%C3%A9");
    assert_eq!(json(bare).await["data"]["task"]["id"], "café");
    assert_verdict(&json(site.post("/v1/verify", "not json")).await, "error", None);
    assert_eq!(status(site.post("/v1/verify", " ".repeat(5001))).await, 413);
    // A caller may not name the server's folders.
    assert_verdict(&json(site.post("/v1/verify", Task::python().in_folder(&app.path("work")).0)).await, "error", None);

    let page = json(site.get("/v1/records?limit=3")).await;
    let rest = json(site.get(&format!("/v1/records?limit=3&before={}", page["next"].as_str().unwrap()))).await;
    assert_eq!(rest, json!({"records": [verdict], "next": null}));
    assert_eq!(json(site.get("/v1/records?outcome=pass&verifier=dispatch&since=1h")).await["records"], rest["records"]);
    for (path, expected) in
        [("?outcome=good", 400), ("?since=soon", 400), ("?colour=red", 400), ("/none", 404), ("/%00", 404)]
    {
        assert_eq!(status(site.get(&format!("/v1/records{path}"))).await, expected, "{path}");
    }
    let record = format!("/v1/records/{}", verdict["id"].as_str().unwrap());
    assert_eq!(status(site.post(&format!("{record}/override"), json!({"outcome": "fail"}))).await, 400);
    let revised =
        json(site.post(&format!("{record}/override"), json!({"outcome": "fail", "reason": "Wrong month"}))).await;
    assert_eq!(bus.verdict().await, revised);
    assert_eq!(json(site.get(&record)).await["earlier_verdicts"], json!([verdict]));
    assert_eq!(site.process.terminate().await, Some(0));
}

#[tokio::test]
async fn without_a_token_only_this_machine_is_served() {
    let refused = App::new().with("HTTP__LISTEN", "0.0.0.0:0").with("HTTP__TOKEN", "").run(&["serve"]);
    assert!(refused.status == 2 && refused.err.contains("http.token"), "{refused:?}");
    let app = App::new();
    let site = Site::start(&app, "serve").await;
    assert_eq!(status(site.get("/v1/records").header("host", "rebound.example")).await, 403);
    for (name, value, expected) in [
        ("origin", "https://other.example", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "same-site", 403),
        ("origin", &site.url, 200),
    ] {
        assert_eq!(status(site.post("/v1/verify", question("1", GOOD)).header(name, value)).await, expected, "{value}");
    }
}

#[tokio::test]
async fn a_token_guards_all_but_health() {
    let app = App::new().with("HTTP__TOKEN", "open-sesame");
    let site = Site::start(&app, "serve").await;
    for path in ["/", "/records", "/review", "/metrics", "/v1/records", "/v1/openapi.json"] {
        assert_eq!(status(site.get(path).bearer_auth("open")).await, 401, "{path}");
        assert_eq!(status(site.get(path).bearer_auth("open-sesame")).await, 200, "{path}");
    }
    assert_eq!(
        (status(site.get("/readyz")).await, status(site.get("/").header("accept", "text/html")).await),
        (200, 303)
    );
    assert_eq!(status(site.form("/sign-in", "token=open")).await, 401);
    let signed_in = site.form("/sign-in", "token=open-sesame").send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    assert!(!cookie.contains("sesame"));
    assert_eq!(status(site.get("/").header("cookie", cookie)).await, 200);
    assert_eq!(status(site.get("/").header("cookie", cookie.replace("=1", "=2"))).await, 401);
}

#[tokio::test]
async fn the_console_shows_evidence_and_keeps_text_as_text() {
    let app = App::new();
    let examples = app.run(&["verify", "--json", project("examples").to_str().unwrap()]).lines();
    let mut failing = Task::python().file("fares.py", &format!("print('{MARKUP}')\n{WRONG_FARE}")).0;
    failing["subject"] = MARKUP.into();
    let failed = app.verify(&failing);
    let unsure =
        app.verify(&crate::grounding::answering(&format!("It has 77 {MARKUP} seats."), json!({"port": "Oban"})));
    let site = Site::start(&app, "serve").await;
    let page = async |path: &str| {
        let html = text(site.get(path)).await;
        assert!(!html.contains("<img"), "{path}");
        html
    };
    let path = |verdict: &serde_json::Value| format!("/records/{}", verdict["id"].as_str().unwrap());
    let example = |name| path(examples.iter().find(|it| it["data"]["verifier"] == name).unwrap());
    assert!(page("/").await.contains("grounding/contradicted") && page("/?window=30d").await.contains("<rect"));
    assert!(page("/records?outcome=fail&rule=&subject=").await.contains("&#60;img"));
    assert!(page(&path(&failed)).await.contains("assert 195 == 285"));
    assert!(page(&example("grounding")).await.contains(">Petrel has 40 seats.</mark>"));
    assert!(page(&example("contract")).await.contains("met</span><div><div class=\"said\">gross = net + vat"));
    assert!(page("/review").await.contains(&path(&unsure)));
    assert_eq!(
        status(site.form(&format!("{}/override", path(&unsure)), "outcome=fail&by=Ravi&reason=%3Cimg")).await,
        303
    );
    assert!(page("/review").await.contains("No verdict is unsure") && page(&path(&unsure)).await.contains("Ravi"));
}
