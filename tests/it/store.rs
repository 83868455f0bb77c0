//! One conformance suite, run on both databases.

use crate::support::{App, GOOD, question, service};
use umpired::config::Config;
use umpired::engine::{Dossier, Engine, Identity};
use umpired::event::{Message, Outcome, Record};
use umpired::store::{Filter, Position, Settings, Store};

macro_rules! on_both_stores {
    ($($test:ident),*) => {
        mod sqlite { $(#[tokio::test] async fn $test() { super::$test(super::App::new()).await })* }
        mod postgres { $(#[tokio::test] async fn $test() { super::$test(super::App::on_postgres().await).await })* }
    };
}

on_both_stores!(
    keeps_exact_bytes,
    the_first_commit_wins,
    lists_and_pages,
    ten_processes_migrate_at_once,
    refuses_a_newer_schema
);

async fn open(app: &App) -> Store {
    Store::open(&Settings { url: Some(app.store_url()), connections: 4 }).await.unwrap()
}

async fn records(bodies: impl IntoIterator<Item = Vec<u8>>) -> Vec<Record> {
    let engine = Engine::new(Config::defaults().unwrap().engine);
    let mut records = Vec::new();
    for body in bodies {
        records.push(engine.verify(Message { body, ..Default::default() }, Identity::OfTheWork, None).await.unwrap());
    }
    records
}

async fn keeps_exact_bytes(app: App) {
    let store = open(&app).await;
    let with_nul = br#"{"subject": "a\u0000b", "data": {"calls": [["q", "\u0000"]]}}"#.to_vec();
    let mut written = records([b"\0\xff not text".to_vec(), with_nul, vec![]]).await;
    store.commit(&mut written).await.unwrap();
    for record in written {
        let dossier = Dossier::load(&store, &record.id).await.unwrap().unwrap();
        assert!(dossier.latest.is_intact(&dossier.context));
        assert_eq!(dossier.latest, Record { blobs: vec![], ..record });
        assert_eq!(dossier.settings["max_attempts"], 3);
    }
}

async fn the_first_commit_wins(app: App) {
    let (one, other) = (open(&app).await, open(&app).await);
    let bodies = || (0..700).map(|index| question(&(index % 600).to_string(), GOOD).to_string().into_bytes());
    let (mut ours, mut theirs) = (records(bodies()).await, records(bodies()).await);
    assert_ne!(ours[0].verdict, theirs[0].verdict);
    tokio::try_join!(one.commit(&mut ours), other.commit(&mut theirs)).unwrap();
    assert!(ours.iter().zip(&theirs).all(|(ours, theirs)| ours.verdict == theirs.verdict));
    assert_eq!(ours[0].verdict, ours[600].verdict);
    assert_eq!(one.list(&Filter::default(), None, 1000).await.unwrap().len(), 600);
}

async fn lists_and_pages(app: App) {
    let store = open(&app).await;
    let body = |index: usize| {
        let mut event = question(&index.to_string(), [GOOD, "Who signed it?", "Count the days"][index % 3]);
        event["subject"] = format!("run-{}", index % 2).into();
        event.to_string().into_bytes()
    };
    let mut written = records((0..30).map(body)).await;
    store.commit(&mut written).await.unwrap();
    let count = async |filter: Filter| store.list(&filter, None, 100).await.unwrap().len();
    let failed = Filter { outcome: Some(Outcome::Fail), ..Default::default() };
    assert_eq!(count(failed.clone()).await, 20);
    assert_eq!(count(Filter { rule: Some("specificity".into()), ..Default::default() }).await, 10);
    assert_eq!(count(Filter { subject: Some("run-1".into()), ..failed.clone() }).await, 10);
    assert_eq!(count(Filter { verifier: Some("bundle".into()), ..Default::default() }).await, 0);
    assert_eq!(
        count(Filter {
            since: Some(written[10].recorded_at),
            until: Some(written[15].recorded_at),
            ..Default::default()
        })
        .await,
        5
    );
    let first = store.list(&failed, None, 7).await.unwrap();
    let rest = store.list(&failed, first.last().map(Position::of).as_ref(), 100).await.unwrap();
    let newest_first = written.iter().rev().filter(|record| record.signature.outcome() == Outcome::Fail);
    assert!(first.iter().chain(&rest).map(|it| &it.id).eq(newest_first.map(|it| &it.id)));
}

async fn ten_processes_migrate_at_once(app: App) {
    app.write("event.json", question("1", GOOD).to_string());
    let start =
        |_| app.command(&["verify", "--quiet", "event.json"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    for mut child in (0..10).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(app.records().len(), 10);
}

async fn refuses_a_newer_schema(app: App) {
    open(&app).await.close().await;
    app.sql("INSERT INTO schema_versions VALUES (999)").await;
    let ran = app.run(&["records", "list"]);
    assert!(ran.status == 2 && ran.err.contains("upgrade umpired"), "{ran:?}");
}

#[tokio::test]
async fn postgres_speaks_tls() {
    let app = App::on_postgres().await;
    let verified = app.store_url().replace("sslmode=disable", "sslmode=verify-full");
    let app = app.with("STORE__URL", &verified);
    assert_ne!(app.run(&["records", "list"]).status, 0, "an unknown authority must be refused");
    let app = app.with("STORE__URL", &format!("{verified}&sslrootcert={}/ca.pem", service("SERVICES")));
    assert_eq!(app.run(&["records", "list"]).status, 0);
}
