//! Git and folder workspaces, write-backs, outages and deadlines.

use crate::support::bus::Bus;
use crate::support::http::Mock;
use crate::support::tasks::{Task, WRONG_FARE};
use crate::support::{App, GOOD, assert_verdict, eventually, question};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

fn git(folder: &Path, arguments: &str) -> String {
    let mut git = std::process::Command::new("git");
    git.current_dir(folder)
        .args(["-c", "user.name=Kim", "-c", "user.email=kim@example.com"])
        .args(arguments.split(' '));
    let output = git.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// A wrong fare, and then the right one.
fn repository(app: &App) -> PathBuf {
    let folder = app.path("origin");
    for task in [Task::python().file("fares.py", WRONG_FARE), Task::python()] {
        task.in_folder(&folder);
        for arguments in ["init -q -b main", "add -A", "commit -qm work", "update-server-info"] {
            git(&folder, arguments);
        }
    }
    folder
}

fn with_cache(app: App) -> App {
    let cache = app.path("cache");
    app.with("WORKSPACE__CACHE", cache.to_str().unwrap())
}

#[test]
fn commits_are_fetched_once_and_only_from_allowed_places() {
    let app = with_cache(App::new());
    let origin = repository(&app);
    let at = |url: &str, commit: &str| {
        Task::python().set("workspace", json!({"git": url, "commit": commit, "base": null})).0
    };
    let (url, commit) = (format!("file://{}", origin.display()), git(&origin, "rev-parse HEAD"));
    assert_verdict(&app.verify(&at(&url, "main")), "error", Some("worker"));
    let app = app.with("WORKSPACE__ALLOWED_GIT", &format!("https://*.example/team,{url}"));
    assert_verdict(&app.verify(&at(&url, "HEAD~1")), "fail", Some("broken"));
    assert_verdict(&app.verify(&at(&url, "absent")), "error", Some("worker"));
    assert_verdict(&app.verify(&at(&url, "--help")), "error", Some("malformed"));
    for refused in [format!("{url}-other"), format!("{url}/../cache"), url.replace("file://", "file://kim:secret@")] {
        let message = app.verify(&at(&refused, "main"))["data"]["findings"][0]["message"].to_string();
        assert!(message.contains("allowed_git") || message.contains("credentials"), "{message}");
    }
    assert_verdict(
        &app.verify(&Task::python().set("workspace", json!({"path": origin, "base": "HEAD~1"})).0),
        "pass",
        None,
    );
    std::fs::remove_dir_all(origin).unwrap();
    assert_verdict(&app.verify(&at(&url, &commit)), "pass", None);
}

#[tokio::test]
async fn a_git_outage_waits_in_the_delay_queue_and_credentials_come_from_the_configuration() {
    let app = with_cache(App::new());
    let (origin, is_up) = (repository(&app).join(".git"), Arc::new(AtomicBool::new(false)));
    let up = is_up.clone();
    let host = Mock::new(move |request, _| match request.headers.get("authorization") {
        _ if !up.load(Ordering::Relaxed) || request.path.starts_with("/down") => (503, vec![]),
        Some(basic) if basic == "Basic a2ltOm9wZW4tc2VzYW1l" => {
            std::fs::read(origin.join(request.path["/fares/".len()..].split('?').next().unwrap()))
                .map_or((404, vec![]), |bytes| (200, bytes))
        }
        _ => (401, vec![]),
    });
    let url = &host.url;
    let app = app.configured(&format!("[retry]\ndelay = '300ms'\nmax_age = '6s'\n[workspace]\nallowed_git = ['{url}']\ncredentials.host = {{ url = '{url}', username = 'kim', password = 'open-sesame' }}"));
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    let from =
        |name: &str| Task::python().set("workspace", json!({"git": format!("{url}/{name}"), "commit": "main"})).0;
    bus.send(&from("fares")).await;
    eventually("it has been tried again", async || host.requests().len() >= 2).await;
    assert!(app.records().is_empty(), "an outage is never recorded");
    is_up.store(true, Ordering::Relaxed);
    assert_verdict(&bus.verdict().await, "pass", None);
    bus.send(&from("down")).await;
    assert_verdict(&bus.verdict().await, "error", Some("worker"));
}

#[tokio::test]
async fn a_folder_is_known_by_what_it_holds() {
    let app = App::new();
    let (root, elsewhere) = (app.path("shared"), app.path("elsewhere"));
    let task = Task::bundle().in_folder(&root.join("transit"));
    std::os::unix::fs::symlink(&elsewhere, root.join("link")).unwrap();
    let app = app.with("WORKSPACE__ALLOWED_ROOTS", root.to_str().unwrap());
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    bus.send(&task.0).await;
    let first = bus.delivery().await;
    let report = root.join("transit/.tasker/bundles/T1-verification.json");
    assert!(report.exists(), "it is written before the verdict goes out");
    bus.send(&task.0).await;
    assert_eq!(bus.delivery().await.data, first.data);
    std::fs::write(root.join("transit/fares.py"), WRONG_FARE).unwrap();
    bus.send(&task.0).await;
    assert_verdict(&bus.verdict().await, "fail", None);
    assert!(std::fs::read_to_string(report).unwrap().contains("BLOCK"));
    bus.send(&Task::bundle().in_folder(&elsewhere).set("workspace.path", json!(root.join("link"))).0).await;
    assert_verdict(&bus.verdict().await, "error", Some("worker"));
}

#[test]
fn no_path_or_link_leads_outside() {
    let app = App::new();
    let secret = app.write("outside/spec.md", "the secret plan");
    let task = Task::shell("ls").without("docs/T1-spec.md").file("docs/keep", "").in_folder(&app.path("project"));
    std::os::unix::fs::symlink(secret, app.path("project/docs/T1-spec.md")).unwrap();
    std::os::unix::fs::symlink(app.path("outside"), app.path("project/.tasker")).unwrap();
    let verdict = app.verify(&task.0);
    assert_verdict(&verdict, "fail", Some("deliverables"));
    assert!(!app.run(&["records", "show", verdict["id"].as_str().unwrap()]).out.contains("secret plan"));
    assert_eq!(std::fs::read_dir(app.path("outside")).unwrap().count(), 1);
    for path in ["../up", "/absolute", "docs/T1-spec.md/under"] {
        assert_verdict(&app.verify(&Task::shell("ls").file(path, "").0), "error", Some("malformed"));
    }
}

#[test]
fn secrets_are_masked_in_the_evidence_and_a_nul_is_kept() {
    let app = App::new().with("JUDGE__KEY", "our-own-key");
    let token = format!("ghp_{}", "Ab1".repeat(12));
    let task = Task::shell("cat notes; printf 'a\\0b'")
        .file("notes", &format!("{token} our-own-key"))
        .in_folder(&app.path("project"));
    let record = app.run(&["records", "show", "--json", app.verify(&task.0)["id"].as_str().unwrap()]).out;
    assert!(
        record.contains("ghp_****")
            && record.contains("a\\u0000b")
            && !record.contains(&token)
            && !record.contains("our-own-key"),
        "{record}"
    );
}

#[tokio::test]
async fn a_slow_lane_delays_no_quick_one_and_the_deadline_holds() {
    let app = App::new().with("LIMITS__DEADLINE", "5s");
    let (mut bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    for index in 0..2 {
        bus.send(&Task::shell(&format!("sleep 5{index}")).0).await;
    }
    bus.send(&question("quick", GOOD)).await;
    assert_eq!(bus.verdict().await["data"]["task"]["id"], "quick");
    let late = bus.verdict().await;
    assert_verdict(&late, "error", Some("worker"));
    assert_eq!(late["data"]["findings"][0]["at"], "limits.deadline");
}

#[test]
fn past_the_cap_on_evidence_the_outcome_is_unsure() {
    assert_verdict(&App::new().with("LIMITS__PROBES", "3").verify(&Task::python().0), "unsure", Some("limit"));
}
