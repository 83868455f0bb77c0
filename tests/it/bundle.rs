use crate::support::tasks::{FARE, TRIP_TEST, Task, UNIT_TEST, WRONG_FARE};
use crate::support::{App, assert_verdict};
use serde_json::{Value, json};

#[track_caller]
fn check(task: Task, outcome: &str, rule: Option<&str>) -> Value {
    let verdict = App::new().verify(&task.0);
    assert_verdict(&verdict, outcome, rule);
    verdict["data"]["report"].clone()
}

#[test]
fn the_report_of_a_pass_and_of_a_failure() {
    let undated = |mut report: Value| {
        report["timestamp"] = "…".into();
        format!("{report:#}")
    };
    insta::assert_snapshot!("pass", undated(check(Task::bundle(), "pass", None)));
    let failure = check(Task::bundle().file("fares.py", WRONG_FARE), "fail", Some("broken"));
    assert_eq!(failure["recommendation"], "BLOCK");
    insta::assert_snapshot!("failure", format!("{:#}", failure["failure_details"]));
}

#[test]
fn deliverables_are_mandatory() {
    assert_eq!(
        check(Task::bundle().without("docs/T1-spec.md"), "fail", Some("deliverables"))["deliverables"]["spec_file"],
        "FAIL"
    );
    check(Task::bundle().set("bundle", Value::Null), "fail", Some("deliverables"));
    check(Task::bundle().set("bundle.files.0.action", "delete".into()), "fail", Some("deliverables"));
    check(Task::bundle().set("bundle.files.0.path", "absent.py".into()), "fail", Some("files"));
}

#[test]
fn a_check_that_was_not_made_never_passes() {
    let report = check(
        Task::bundle().set("bundle.acceptance_criteria.0.verification", Value::Null),
        "unsure",
        Some("criterion"),
    );
    assert_eq!((&report["verdict"], &report["criteria"][0]["score"]), (&json!("FAIL"), &json!("PARTIAL")));
    check(Task::bundle().set("bundle.acceptance_criteria", json!([])), "unsure", Some("criterion"));
    check(Task::shell("echo fine"), "unsure", Some("criterion"));
    check(Task::shell("grep -q absent docs/T1-spec.md || true"), "fail", Some("masked"));
    check(
        Task::shell("test -f docs/T1-spec.md").set("bundle.context", json!({"steel_thread": true})),
        "fail",
        Some("criterion"),
    );
}

#[test]
fn constraints_are_looked_for_in_the_source() {
    let constrained = Task::bundle().set("bundle.constraints", json!({"forbidden": ["eval"], "patterns": ["Be kind"]}));
    let report = check(constrained.clone().file("fares.py", &format!("# No eval here.\n{FARE}")), "pass", None);
    assert_eq!(report["quality"]["patterns"]["notes"], "not assessed: Be kind");
    check(constrained.file("fares.py", &FARE.replace("150", "eval('150')")), "fail", Some("constraints"));
    check(
        Task::bundle().set("bundle.constraints", json!({"patterns": ["Use a dataclass"]})),
        "unsure",
        Some("constraints"),
    );
}

#[test]
fn a_refactor_must_show_in_the_code() {
    let old = "def zone_price(zones):\n    return 45 * zones\n";
    let base = json!({"fares.py": format!("{}{old}", FARE.replace("45 * zones", "zone_price(zones)")), "test_trip.py": TRIP_TEST, "test_fares.py": UNIT_TEST});
    let refactor = |directive: &str| {
        let task = json!({"task_type": "refactor", "refactor_context": {"refactor_directive": directive}});
        Task::bundle().file(".tasker/tasks/T1.json", &task.to_string()).set("workspace.base", base.clone())
    };
    assert_eq!(check(refactor("Inline zone_price"), "pass", None)["refactor"]["no_regression"], "PASS");
    check(refactor("Inline zone_price").file("fares.py", &format!("{FARE}{old}")), "fail", Some("refactor"));
    check(refactor("Make it tidier"), "unsure", Some("refactor"));
}

#[test]
fn a_state_machine_needs_passing_tests_that_name_it() {
    let machine =
        Task::bundle().set("bundle.state_machine", json!({"transitions_covered": ["TR1"], "guards_enforced": ["I1"]}));
    let named = machine.file("test_fares.py", &UNIT_TEST.replace("test_zero", "test_I1_zero"));
    let report = check(
        named.clone().file("test_trip.py", &TRIP_TEST.replace("test_fare", "test_TR12_fare")),
        "fail",
        Some("state_machine"),
    );
    assert_eq!(report["fsm_adherence"]["transitions_missing"], json!(["TR1"]));
    check(named.file("test_trip.py", &TRIP_TEST.replace("test_fare", "test_TR1_fare")), "pass", None);
}

#[test]
fn a_bundle_file_is_verified_in_place() {
    let app = App::new();
    let project = app.path("Café transit");
    let bundle = format!("\u{feff}{:#}", Task::bundle().0["data"]["bundle"]).replace('\n', "\r\n");
    Task::bundle().file(".tasker/bundles/T1-bundle.json", &bundle).in_folder(&project);
    let (file, report) =
        (project.join(".tasker/bundles/T1-bundle.json"), project.join(".tasker/bundles/T1-verification.json"));
    assert_eq!(app.run(&["verify", "--quiet", "--dry-run", file.to_str().unwrap()]).out, "PASS\n");
    assert!(!report.exists());
    let message = format!(
        "Verify task T1\n\nTASKER_DIR: {0}/.tasker\nBundle: {1}\nTarget: {0}\n",
        project.display(),
        file.display()
    );
    let verdict = app.feed(&["verify", "--json", "-"], message.as_bytes()).json();
    assert_verdict(&verdict, "pass", None);
    assert_eq!(serde_json::from_slice::<Value>(&std::fs::read(report).unwrap()).unwrap(), verdict["data"]["report"]);
    assert!(!project.join("__pycache__").exists(), "the tests must run in a copy");
}
