use crate::support::{App, GOOD, finish, question};
use serde_json::json;

#[test]
fn the_exit_status_is_the_first_that_applies() {
    let app = App::new();
    app.write("pass.json", question("1", GOOD).to_string());
    app.write("fail.json", question("2", "Count the days").to_string());
    app.write("error.json", "{");
    for (files, status) in
        [("pass.json", 0), ("pass.json fail.json", 1), ("error.json fail.json", 4), ("error.json absent.json", 2)]
    {
        assert_eq!(
            app.run(&["verify"].into_iter().chain(files.split(' ')).collect::<Vec<_>>()).status,
            status,
            "{files}"
        );
    }
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let app = App::new();
    let (first, second) = (question("1", GOOD), question("2", "Count the days"));
    for (name, text) in [
        ("clean.jsonl", format!("{first}\n{second}\n")),
        ("Mañana notes.JSONL", format!("\u{feff}\r\n{first}\r\n\r\n  \r\n{second}")),
        ("list.json", format!("{:#}", json!([first, second]))),
        ("lines.json", format!("{first}\n{second}\n")),
        ("pretty.jsonl", format!("{first:#}\n{second:#}\n")),
    ] {
        app.write(&format!("{name}.d/{name}"), text);
        let verdicts = app.run(&["verify", "--json", &format!("{name}.d")]).lines();
        assert_eq!(
            verdicts.iter().map(|it| it["data"]["verdict"].as_str().unwrap()).collect::<Vec<_>>(),
            ["approved", "rejected"],
            "{name}"
        );
    }
}

#[test]
fn a_broken_line_spoils_no_other() {
    let app = App::new();
    let good = question("1", GOOD);
    let ran = app.feed(&["verify", "--quiet", "-"], format!("{{oops\n{good}\n{{\"calls\":\n{good}\n").as_bytes());
    assert_eq!(ran.out, "error\napproved\nerror\napproved\n");
}

#[test]
fn each_run_adds_a_record_unless_dry() {
    let app = App::new();
    app.write("task.json", question("1", "Count the <days> \u{1b}[2J").to_string());
    let ran = app.run(&["verify", "task.json", "--junit", "out.xml"]);
    assert!(
        ran.out.contains("dispatch/question_format") && ran.out.contains("fix:") && ran.out.ends_with("1 fail\n"),
        "{ran:?}"
    );
    let junit = std::fs::read_to_string(app.path("out.xml")).unwrap();
    assert!(roxmltree::Document::parse(&junit).unwrap().descendants().any(|node| node.has_tag_name("failure")));
    app.run(&["verify", "task.json"]);
    app.run(&["verify", "task.json", "--dry-run"]);
    let records = app.records();
    assert_eq!(records.len(), 2);
    let shown = app.run(&["records", "show", records[0]["id"].as_str().unwrap(), "--json"]).json();
    assert_eq!((&shown["verdict"], &shown["event"]["id"]), (&records[0], &json!("1")));
    assert_eq!(app.run(&["records", "show", "nothing"]).status, 2);
}

#[test]
fn eval_counts_false_passes_and_blocks() {
    let app = App::new();
    let case = |expect: &str, prompt| json!({"name": prompt, "kind": expect, "expect": [expect], "event": question("1", prompt)});
    let cases = json!([
        case("pass", GOOD),
        case("fail", GOOD),
        case("pass", "Count"),
        case("pass", "Add up"),
        case("fail", "Count")
    ]);
    let scores = app.feed(&["eval", "--json", "-"], cases.to_string().as_bytes()).json();
    assert_eq!(
        [&scores["right"], &scores["false_passes"], &scores["false_blocks"], &scores["kinds"]["pass"]["cases"]],
        [2, 1, 2, 3]
    );
}

#[test]
fn a_wrong_setting_is_named() {
    for (app, named) in [
        (App::new().with("BROKER__URI", "x"), "`uri`"),
        (App::new().with("BROKRE__URL", "x"), "`brokre`"),
        (App::new().with("RULES__DISPATCH__GRAMMAR", "off"), "rules.dispatch.grammar"),
        (App::new().with("BROKER__URL", "http://ann:hunter2@x"), "broker.url"),
        (App::new().configured("[limits]\ndeadline = 'soon'"), "soon"),
    ] {
        let ran = app.run(&["rules"]);
        assert!(ran.status == 2 && ran.err.contains(named) && !ran.err.contains("hunter2"), "{ran:?}");
    }
    let app = App::new().with("PORT", "tcp://umpired:80").configured("\u{feff}[retry]\r\nmax_attempts = 1\r\n");
    assert_eq!(app.verify(&question("1", "Count"))["data"]["next"], "review");
    assert_eq!(app.with("RETRY__MAX_ATTEMPTS", "2").verify(&question("1", "Count"))["data"]["next"], "retry");
}

#[test]
fn kubernetes_gets_no_default_store() {
    let mut command = App::new().command(&["records", "list"]);
    command.current_dir("/").env_remove("UMPIRED_STORE__URL").env("KUBERNETES_SERVICE_HOST", "localhost");
    let ran = finish(command, b"");
    assert!(ran.status == 2 && ran.err.contains("store.url"), "{ran:?}");
}

#[test]
fn rules_are_listed_and_explained() {
    let app = App::new();
    assert_eq!(app.run(&["rules", "dispatch"]).out.lines().count(), 8);
    assert!(app.run(&["rules", "dispatch/atomicity"]).out.contains("- Bad:"));
    assert_eq!(app.run(&["rules", "grammar"]).status, 2);
}
