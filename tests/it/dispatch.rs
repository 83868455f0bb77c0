use crate::support::engine::judge;
use crate::support::{App, GOOD, assert_verdict, event, project, question, rules, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

fn plan(data: Value) -> Value {
    judge(&event("dispatch", "1", data))
}

fn suggestion(data: Value) -> String {
    plan(data)["data"]["report"]["errors"][0]["suggestion"].as_str().unwrap().to_owned()
}

#[test]
fn good_questions_are_approved() {
    for prompt in [
        GOOD,
        "What is the total cost for Piet OSKAM's work in May 2026?",
        "What is the total cost in EUR for Piet OSKAM in May 2026?",
        "What is the resource ID for Piet OSKAM?",
        "How many days did Ines VALDORA work on project 'Roads and Bridges' in May 2026?",
        "How many hours did OSKAM Piet log between March and May 2026?",
        "How many hours did Íñigo de la Torre-Ruiz log in week 9 of 2026?",
        "For Q1 2026, how many days did June Abelard bill?",
        "Who signed off the confirmation of order 5521?",
        "In which harbour is the ferry Alcyone registered?",
        "How many days does a hen's egg take to hatch?",
        "How long does it take to boil quinoa?",
        "Who is the author of Pride and Prejudice?",
        "Who illustrated Nora Finch and the Order of the Lantern?",
        "What is the status of pull request #12?",
        "What is the cost of shipment SH-4?",
        "Which workers logged hours on project 'Atlas' in May 2026?",
    ] {
        let verdict = judge(&question("1", prompt));
        assert_eq!(rules(&verdict), Vec::<&str>::new(), "{prompt}");
        assert_verdict(&verdict, "pass", None);
    }
}

#[test]
fn each_fault_is_named() {
    for (rule, prompt) in [
        ("question_format", "Verify that Ines VALDORA worked 19 days in May 2026"),
        ("question_format", "Check if the total cost for Piet OSKAM is 6400"),
        ("question_format", "Confirm worker X was assigned to project Y"),
        ("question_format", "Did Piet OSKAM work in May 2026?"),
        ("question_format", "When the build failed, was it retried?"),
        ("question_format", "How many days did Piet OSKAM work in May 2026"),
        ("question_format", "How many hours did Piet OSKAM log in May 2026 (should be 140)?"),
        ("atomicity", "How many days did Ines VALDORA and Piet OSKAM work in May 2026?"),
        ("atomicity", "What are the days worked and total cost for Ines VALDORA?"),
        ("atomicity", "Analyze all workers for the Atlas project"),
        ("atomicity", "How many days did workers work?"),
        ("atomicity", "What is the area of Peru and Chile?"),
        ("context_completeness", "How many days did Ines work?"),
        ("context_completeness", "What is the total cost in May?"),
        ("context_completeness", "How many days did the worker work?"),
        ("context_completeness", "Which project did worker X work on during the specified period?"),
        ("context_completeness", "What is the cost for Piet OSKAM?"),
        ("context_completeness", "How many days did Piet OSKAM work last month?"),
        ("specificity", "How much did Ines VALDORA work?"),
        ("specificity", "Get Ines's data"),
        ("specificity", "Who signed it?"),
        ("independence", "Using the resource ID from previous query, get timesheet data"),
        ("independence", "Given the answer to the second question, who runs the depot?"),
        ("independence", "Where was #2 born?"),
    ] {
        assert_verdict(&judge(&question("1", prompt)), "fail", Some(rule));
    }
}

#[test]
fn an_approval_has_exactly_its_keys() {
    let calls = json!([["query", GOOD], ["query", "How many days did Piet OSKAM work in May 2026?"]]);
    let verdict = plan(json!({"calls": calls, "query": "Check hours for Ines VALDORA and Piet OSKAM in May 2026"}));
    let summary = json!({"total_tasks": 2, "all_checks_passed": true});
    assert_eq!(
        verdict["data"]["report"],
        json!({"status": "approved", "validated_calls": calls, "validation_summary": summary})
    );
    assert_eq!(verdict["type"], "verdict.pass.dispatch.approved");
}

#[test]
fn a_rejection_lists_the_critical_findings() {
    let verdict =
        plan(json!({"calls": [["query", GOOD], ["query", "Verify that Piet OSKAM worked 19 days in May 2026"]]}));
    insta::assert_snapshot!(format!("{:#}", verdict["data"]["report"]));
}

#[test]
fn suggestions_come_from_the_task_and_the_query() {
    let only = |prompt: &str| json!({"calls": [["query", prompt]]});
    assert_eq!(suggestion(only("Verify that Ines VALDORA worked 19 days in May 2026")), GOOD);
    let both = only("How many days did Ines VALDORA and Piet OSKAM work in May 2026?");
    assert_eq!(suggestion(both.clone()), format!("{GOOD}\nHow many days did Piet OSKAM work in May 2026?"));
    assert_eq!(rules(&plan(both)), ["atomicity", "completeness"]);
    let mut short = only("How many days did Ines work?");
    assert_eq!(suggestion(short.clone()), "Add the person's first and last name.");
    assert_eq!(plan(short.clone())["data"]["report"]["validation_summary"]["critical_issues"], 2);
    short["query"] = "Check hours for Ines VALDORA in May 2026".into();
    assert_eq!(suggestion(short.clone()), GOOD);
    short["calls"][0][1] = "How many days did Ines work in June?".into();
    assert!(!suggestion(short).contains("May"), "it must not swap the task's month for the query's");
}

#[test]
fn every_item_needs_a_task_of_its_own() {
    assert_verdict(&plan(json!({"calls": []})), "fail", Some("completeness"));
    assert_verdict(&plan(json!({"calls": [["q", GOOD]], "items": ["VALDORA Inès"]})), "pass", None);
    let verdict = plan(json!({"calls": [["q", GOOD]], "items": [{"entity": "Ines VALDORA", "metric": "cost"}]}));
    assert_verdict(&verdict, "fail", Some("completeness"));
    assert_eq!(verdict["data"]["report"]["errors"][0]["task_index"], Value::Null);
    assert_verdict(
        &plan(json!({"calls": [["q", "How many days did Sukarto work in May 2026?"]], "items": ["Sukarto"]})),
        "pass",
        None,
    );
}

#[test]
fn warnings_do_not_reject() {
    let verdict =
        plan(json!({"subagent": "q", "prompts": [GOOD, GOOD, "How many hours did ines valdora log in 2026?"]}));
    assert_verdict(&verdict, "pass", Some("independence"));
    assert_verdict(&verdict, "pass", Some("name_formatting"));
}

#[test]
fn the_timesheet_profile_routes() {
    let app = App::new().configured(&std::fs::read_to_string(project("config/timesheet.toml")).unwrap());
    let send =
        |subagent: &str, prompt: &str| app.verify(&event("dispatch", "1", json!({"calls": [[subagent, prompt]]})));
    assert_verdict(&send("reconciliation", GOOD), "pass", None);
    assert_verdict(&send("emailing", "Send a reminder to Piet OSKAM and copy the office."), "pass", None);
    assert_verdict(&send("emailing", GOOD), "fail", Some("routing"));
    assert_verdict(&send("payroll", GOOD), "fail", Some("routing"));
}

#[test]
fn severities_and_metrics_are_configuration() {
    let app = App::new().configured("[dispatch.metrics.sales]\nterms = 'sales'\nperiod = 'always'\n");
    assert_verdict(
        &app.verify(&question("1", "What were the sales of Piet OSKAM?")),
        "fail",
        Some("context_completeness"),
    );
    let app = app.with("RULES__DISPATCH__CONTEXT_COMPLETENESS", "warning");
    assert_verdict(
        &app.verify(&question("1", "What were the sales of Piet OSKAM?")),
        "pass",
        Some("context_completeness"),
    );
}

const WORDS: &str = "How many much What Which who when days hours cost rate project worker did is the and , ? . ' \" { } # 1 19 2026 \
    May Ines VALDORA de work in of for between previous task it that Verify expected ( ) € é 's all same above as well time";

proptest! {
    #![proptest_config(seeded(3000))]
    #[test]
    fn no_prompt_crashes_and_suggested_questions_are_approved(words in prop::collection::vec(prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..12)) {
        let prompt = words.join(" ");
        let verdict = plan(json!({"calls": [["q", prompt]], "query": prompt, "subagents": {"q": {"handles": ["days"]}}}));
        prop_assert_ne!(&verdict["data"]["outcome"], "error");
        let fixes = verdict["data"]["findings"].as_array().unwrap().iter().flat_map(|it| it["fix"].as_str().unwrap().lines());
        for suggested in fixes.filter(|fix| fix.ends_with('?')) {
            prop_assert_eq!(&judge(&question("1", suggested))["data"]["outcome"], "pass", "{}", suggested);
        }
    }
}

#[test]
fn a_garbled_name_gets_a_verdict() {
    let verdict = plan(
        json!({"calls": [["query", "How many days did workers 'Piet OSKAM' and '\u{c}ines \u{fffd}@B\u{fffd}\u{fffd}' work in May 2026?"]]}),
    );
    assert_ne!(verdict["data"]["outcome"], "error");
}
