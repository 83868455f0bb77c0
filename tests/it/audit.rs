//! Replay, overrides and the tamper-evident log.

use crate::support::bus::Bus;
use crate::support::tasks::Task;
use crate::support::{App, GOOD, Ran, assert_verdict, eventually, project, question};
use lapin::BasicProperties;
use serde_json::{Value, json};

const BAD: &str = "Verify that Ines VALDORA worked 19 days in May 2026";
const SEAL: [&str; 6] = ["audit", "seal", "--key", "key", "--checkpoint", "checkpoint"];
const CHECK: [&str; 6] = ["audit", "check", "--public-key", "key.pub", "--checkpoint", "checkpoint"];

fn results(ran: &Ran) -> Vec<String> {
    let mut results: Vec<String> = ran.lines().iter().map(|line| line["result"].as_str().unwrap().into()).collect();
    results.sort();
    results
}

fn id(verdict: &Value) -> &str {
    verdict["id"].as_str().unwrap()
}

fn with_examples(app: App) -> App {
    assert_eq!(app.run(&["verify", project("examples").to_str().unwrap()]).status, 1);
    app
}

#[test]
fn every_verifier_replays_with_no_tool_or_model() {
    let app = with_examples(App::new());
    app.feed(&["verify", "-"], b"{\"type\": \"task.completed.bundle\", \"data\": {}}");
    let mut bare = app.with("ENTAILMENT__MODEL", "/gone").with("RULES__DISPATCH__QUESTION_FORMAT", "off");
    bare.variables.insert("PATH".into(), "/gone".into());
    let replayed = bare.run(&["replay", "--json"]);
    assert_eq!((results(&replayed), replayed.status), (vec!["same".to_owned(); 7], 0), "{replayed:?}");
    assert_eq!(bare.run(&["replay", "--json", "--verifier", "dispatch"]).lines().len(), 2);
    assert_eq!(bare.run(&["replay", "--json", "--until", "2001-01-01"]).lines().len(), 0);
}

/// The file holds the stored bytes of a record of each verifier. Never regenerate it: add another.
#[tokio::test]
async fn frozen_records_still_open_prove_and_replay() {
    let frozen = project("tests/frozen/0.1.jsonl");
    let checked = App::new().run(&["audit", "check", "--export", frozen.to_str().unwrap()]);
    assert!(checked.status == 0 && checked.out.contains("6 same"), "{checked:?}");
    let app = App::new();
    app.write("records.db", zstd::decode_all(&std::fs::read(project("tests/frozen/0.1.db.zst")).unwrap()[..]).unwrap());
    assert_eq!(results(&app.run(&["replay", "--json"])), ["same"; 6]);
}

#[test]
fn other_rules_show_their_flips_and_never_guess() {
    let app = App::new().with("RULES__DISPATCH__QUESTION_FORMAT", "critical");
    app.verify(&question("1", "Tell me how many days Ines VALDORA worked in May 2026"));
    let mut app = App { variables: app.variables.into_iter().filter(|it| !it.0.contains("RULES")).collect(), ..app };
    app.write("lenient.toml", "[rules.dispatch]\nquestion_format = 'off'");
    let what_if = app.run(&["replay", "--config", "lenient.toml"]);
    assert!(what_if.status == 1 && what_if.out.contains("fail   → pass    dispatch/question_format"), "{what_if:?}");
    assert_eq!(app.run(&["replay", "--config", "lenient.toml", "--as-recorded"]).status, 0);

    // With the tool ignored, the model was never asked about its output.
    app = app.with("GROUNDING__IGNORED_TOOLS", "list_sailings");
    app.verify(&crate::grounding::paraphrase());
    app.variables.remove("UMPIRED_GROUNDING__IGNORED_TOOLS");
    let asked = app.run(&["replay", "--json", "--verifier", "grounding", "--config", "lenient.toml"]);
    assert_eq!((results(&asked), asked.status), (vec!["incomplete".to_owned()], 1));
}

#[test]
fn a_rerun_sees_the_folder_as_it_is_now() {
    let app = App::new();
    assert_verdict(&app.verify(&Task::python().in_folder(&app.path("work")).0), "pass", None);
    app.write("work/fares.py", crate::support::tasks::WRONG_FARE);
    assert_eq!(results(&app.run(&["replay", "--json"])), ["same"]);
    let rerun = app.run(&["replay", "--json", "--rerun"]).json();
    assert_eq!([&rerun["result"], &rerun["was"]["outcome"], &rerun["now"]["outcome"]], ["changed", "pass", "fail"]);
    assert_eq!(app.records().len(), 1);
}

#[tokio::test]
async fn the_stream_shows_forged_and_missing_records() {
    let app = App::on_postgres().await;
    let mut bus = Bus::new(&app).await;
    assert_eq!(app.run(&["replay"]).out, "Nothing to replay in this range.\n");
    bus.send(&question("waits", GOOD)).await;
    let waiting = app.run(&["replay", "--json"]);
    assert!(waiting.status == 0 && waiting.out.is_empty() && waiting.err.contains("still working"), "{waiting:?}");

    let worker = app.spawn(&["worker"]);
    let mut verdicts = vec![bus.verdict().await];
    for event in [question("forged", BAD), question("deleted", GOOD), Task::python().0] {
        bus.send(&event).await;
        verdicts.push(bus.verdict().await);
    }
    worker.terminate().await;
    assert_eq!(results(&app.run(&["replay", "--json"])), ["same"; 4]);
    assert_eq!(results(&app.run(&["replay", "--json", "--since", "1h", "--verifier", "acceptance"])), ["same"]);
    assert_eq!(app.run(&["replay", "--json", "--offset", "900"]).out, "");
    assert_eq!(app.run(&["replay", "--json", "--until", "2001-01-01"]).out, "");
    let mut storeless = app.command(&["replay", "--json", "--rerun", "--verifier", "dispatch"]);
    storeless.env("UMPIRED_STORE__URL", "postgres://gone");
    assert_eq!(results(&crate::support::finish(storeless, b"")), ["same"; 3]);
    assert!(bus.is_silent().await);

    verdicts[1]["data"]["outcome"] = "pass".into();
    let (exchange, forged) = (format!("{}.verdicts", app.name), verdicts[1].to_string());
    bus.publish_to(&exchange, "verdict.pass.dispatch.approved", forged.as_bytes(), BasicProperties::default()).await;
    app.sql(&format!("DELETE FROM records WHERE id = '{}'", id(&verdicts[2]))).await;
    bus.send(&question("purged", GOOD)).await;
    bus.bounce("tasks.dispatch", false).await;
    bus.send(&question("still-waits", GOOD)).await;
    let replayed = app.run(&["replay", "--json"]);
    let wrong = replayed.lines().into_iter().filter(|line| line["result"] != "same");
    let wrong: Vec<Value> = wrong.map(|line| json!([line["result"], line["task"]["id"]])).collect();
    assert_eq!(json!(wrong), json!([["mismatch", "forged"], ["missing", "deleted"], ["missing", "purged"]]));
    assert_eq!(replayed.status, 1);
}

#[tokio::test]
async fn an_override_is_a_revision_that_is_published_and_redelivered() {
    let app = App::on_postgres().await;
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    bus.send(&question("1", BAD)).await;
    let first = bus.verdict().await;
    let overrule = |outcome, reason| {
        app.run(&["records", "override", id(&first), "--outcome", outcome, "--reason", reason, "--by", "Odile"])
    };
    assert_eq!((overrule("error", "no").status, overrule("pass", " ").status), (2, 2));
    for _ in 0..2 {
        assert_eq!(overrule("pass", "The figure is the user's own").status, 0);
    }
    bus.send(&question("1", BAD)).await;
    let revised = bus.verdict().await;
    assert_eq!([&bus.verdict().await, &bus.verdict().await], [&revised; 2]);
    assert_eq!((id(&revised), &revised["data"]["record"]["revision"]), (id(&first), &json!(2)));
    assert_eq!([&revised["type"], &revised["data"]["next"]], ["verdict.pass.dispatch.approved", "proceed"]);
    assert_eq!(
        revised["data"]["override"],
        json!({"by": "Odile", "reason": "The figure is the user's own", "was": "fail"})
    );
    assert!(revised["data"]["report"]["validated_calls"] == json!([["query", BAD]]), "{revised}");
    assert_eq!(app.run(&["records", "list", "--outcome", "fail"]).out, "");
    assert_eq!(app.run(&["replay", "--json"]).json()["was"]["outcome"], "fail");
}

#[test]
fn an_override_redoes_the_write_backs() {
    let app = App::new();
    let verdict = app.verify(&crate::judge::unreadable().in_folder(&app.path("work")).0);
    let report = app.path("work").join(verdict["data"]["outputs"]["files"].as_object().unwrap().keys().next().unwrap());
    app.run(&["records", "override", id(&verdict), "--outcome", "pass", "--reason", "Read it"]);
    let report: Value = serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    assert_eq!([&report["verdict"], &report["recommendation"]], ["PASS", "PROCEED"]);

    let plan = app.write(
        "plan/WP-1.md",
        "# WP-1: Fares\n\n### 1. Count | STATUS: COMPLETED\n- B: {zones: int}\n- Result: zones: many\n- State:\n",
    );
    let verdict = app.run(&["verify", "--json", "plan/WP-1.md"]).json();
    let overruled =
        app.run(&["records", "override", id(&verdict), "--outcome", "pass", "--reason", "Counted", "--json"]).json();
    let text = std::fs::read_to_string(plan).unwrap();
    assert!(text.contains("State: SUCCESS (overruled)"), "{text}");
    assert_eq!(overruled["data"]["outputs"]["files"]["WP-1.md"], text);
    assert_eq!(overruled["data"]["next"], "archive");

    let unit = |number, zones| {
        format!("### {number}. Count | STATUS: COMPLETED\n- B: {{zones: int}}\n- Result: zones: {zones}\n- State:\n")
    };
    let plan = app.write("plan/WP-2.md", unit(1, "3") + &unit(2, "many"));
    let verdict = app.run(&["verify", "--json", "plan/WP-2.md"]).json();
    let as_judged = std::fs::read_to_string(&plan).unwrap();
    for outcome in ["pass", "fail"] {
        app.run(&["records", "override", id(&verdict), "--outcome", outcome, "--reason", "On second thoughts"]);
        assert_eq!(std::fs::read_to_string(&plan).unwrap() == as_judged, outcome == "fail");
    }
}

#[tokio::test]
async fn every_kind_of_tampering_is_named() {
    let original = with_examples(App::new());
    original.run(&["audit", "keygen", "key"]);
    assert_eq!(original.run(&["audit", "keygen", "key"]).status, 2);
    assert_eq!((original.run(&SEAL).status, original.run(&CHECK).status), (0, 0));
    let target = original.records().into_iter().find(|it| it["data"]["verifier"] == "acceptance").unwrap();
    let evidence = original.run(&["records", "show", "--json", id(&target)]).json()["context"]["evidence"][0].clone();
    let (it, evidence) = (format!("id = '{}'", id(&target)), evidence.as_str().unwrap());
    for (sql, named) in [
        (format!("UPDATE records SET verdict = CAST(replace(verdict, 'pass', 'fail') AS BLOB) WHERE {it}"), id(&target)),
        (format!("UPDATE records SET subject = 'hidden' WHERE {it}"), id(&target)),
        (format!("UPDATE blobs SET bytes = (SELECT MAX(bytes) FROM blobs WHERE digest <> '{evidence}') WHERE digest = '{evidence}'"), id(&target)),
        (format!("DELETE FROM records WHERE {it}"), id(&target)),
        ("DELETE FROM leaves WHERE position = 2".into(), "entries 2 to 2 were removed"),
        ("DELETE FROM leaves WHERE position > 3".into(), "truncated"),
        ("UPDATE leaves SET position = position + 10 WHERE position < 2; UPDATE leaves SET position = 11 - position WHERE position > 9".into(), "moved"),
    ] {
        let app = App::new();
        for file in std::fs::read_dir(original.folder.path()).unwrap().flatten() {
            std::fs::copy(file.path(), app.folder.path().join(file.file_name())).unwrap();
        }
        app.sql(&sql).await;
        for ran in [app.run(&CHECK), app.run(&SEAL)] {
            assert!(ran.status == 1 && ran.out.contains(named), "{sql}: {ran:?}");
        }
    }
    std::fs::remove_file(original.path("checkpoint")).unwrap();
    assert_eq!(original.run(&SEAL).status, 2);
}

#[tokio::test]
async fn a_late_commit_is_sealed_and_an_export_checks_offline() {
    let app = with_examples(App::on_postgres().await);
    app.sql("CREATE TABLE late AS SELECT * FROM records ORDER BY recorded_at LIMIT 1; DELETE FROM records WHERE id IN (SELECT id FROM late)").await;
    app.run(&["audit", "keygen", "key"]);
    let sealer = app.spawn(&[&SEAL[..], &["--follow", "--every", "50ms"]].concat());
    let holds =
        async |size| std::fs::read_to_string(app.path("checkpoint")).is_ok_and(|it| it.lines().nth(1) == Some(size));
    eventually("five are sealed", async || holds("5").await).await;
    app.sql("INSERT INTO records SELECT * FROM late").await;
    eventually("the late one is sealed", async || holds("6").await).await;
    assert_eq!((sealer.terminate().await, app.run(&CHECK).status), (Some(0), 0));
    assert_eq!(app.run(&["audit", "export", "--out", "export", "--since", "1h"]).status, 0);

    let (export, auditor) =
        (std::fs::read_to_string(app.path("export")).unwrap(), App::new().with("STORE__URL", "postgres://gone"));
    auditor.run(&["audit", "keygen", "other"]);
    let check = |text: String, key: &str| {
        auditor.write("export", text);
        auditor.run(&["audit", "check", "--export", "export", "--public-key", key])
    };
    let (key, lines): (_, Vec<&str>) = (app.path("key.pub").display().to_string(), export.lines().collect());
    let whole = check(format!("\u{feff}{}", export.replace('\n', "\r\n\r\n")), &key);
    assert!(whole.status == 0 && whole.out.contains("6 same"), "{whole:?}");
    assert_eq!(check(export.clone(), "other.pub").status, 1);
    assert!(check(export.replace("may-report", "june-report"), &key).out.contains("not the one that was sealed"));
    assert!(check([&lines[..3], &lines[4..]].concat().join("\n"), &key).out.contains("removed"));
    assert!(check(lines[..5].join("\n"), &key).out.contains("truncated"));
}
