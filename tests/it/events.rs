use crate::support::engine::{judge, judge_bytes};
use crate::support::{GOOD, assert_verdict, event, question, seeded};
use base64::Engine as _;
use proptest::prelude::*;
use serde_json::json;

#[test]
fn bad_input_names_the_field_and_the_cause() {
    let deep = format!("{}{}", "[".repeat(100), "]".repeat(100));
    let deeper = "[".repeat(100_000);
    let huge = " ".repeat(17 << 20);
    for (body, kind, message) in [
        ("{not json", "unknown", "event: not JSON"),
        ("", "unknown", "event: not JSON"),
        ("[1]", "unknown", "data: expected an object, found a list"),
        (r#"{"specversion": "1.0", "type": "task.completed.dispatch"}"#, "dispatch", "data: missing"),
        (
            r#"{"type": "task.completed.poem", "data": {"x": 1}}"#,
            "unknown",
            "type: \"task.completed.poem\" names no verifier",
        ),
        (r#"{"calls": [], "executor_final_answer": "x"}"#, "unknown", "fits several (dispatch, grounding)"),
        (
            r#"{"calls": [["a", "b"], ["a", "b"], "c"]}"#,
            "dispatch",
            "calls[2]: expected [subagent, prompt], found a string",
        ),
        (
            r#"{"calls": [], "items": [{"entity": 3}]}"#,
            "dispatch",
            "items[0].entity: expected a string, found a number",
        ),
        (r#"{"attempt": 0, "data": {"calls": []}}"#, "dispatch", "attempt: expected a whole number from 1"),
        (&deep, "unknown", "nested more than 64"),
        (&deeper, "unknown", "nested more than 64"),
        (&huge, "unknown", "over limits.event_bytes"),
    ] {
        let verdict = judge_bytes(body.as_bytes());
        assert_eq!(verdict["type"], format!("verdict.error.{kind}.error"), "{message}");
        assert_eq!(verdict["data"]["next"], "escalate");
        assert!(verdict["data"]["findings"][0]["message"].as_str().unwrap().contains(message), "{verdict}");
    }
}

#[test]
fn data_may_be_bare_text_or_base64() {
    let data = json!({"calls": [["query", GOOD]], "query": null, "task_id": "mine", "unknown": 1});
    let encoded = base64::engine::general_purpose::STANDARD.encode(data.to_string());
    let kind = "com.dapr.event.sent";
    let forms =
        [data.clone(), json!({"type": kind, "data": data.to_string()}), json!({"type": kind, "data_base64": encoded})];
    let ids: Vec<_> =
        forms.iter().map(judge).inspect(|it| assert_verdict(it, "pass", None)).map(|it| it["id"].clone()).collect();
    assert!(ids.iter().all(|id| *id == ids[0]));
}

#[test]
fn identity_ignores_layout_but_not_content() {
    let id = |text: &str| judge_bytes(text.as_bytes())["id"].clone();
    let first = id(r#"{"id":"1","data":{"calls":[],"query":"a"}}"#);
    assert_eq!(first, id("\u{feff}{\"data\": {\"query\": \"a\",\r\n \"calls\": []}, \"id\": 1}"));
    assert_ne!(first, id(r#"{"id":"1","data":{"calls":[],"query":"b"}}"#));
    assert_ne!(first, id(r#"{"id":"1","subject":"s","data":{"calls":[],"query":"a"}}"#));
}

#[test]
fn the_last_attempt_goes_to_review() {
    let mut task = question("1", "Count the days");
    for (attempt, next) in [(1, "retry"), (2, "retry"), (3, "review")] {
        task["attempt"] = attempt.into();
        assert_eq!(judge(&task)["data"]["next"], next);
    }
}

#[test]
fn a_huge_verdict_is_truncated() {
    let verdict =
        judge(&event("dispatch", "1", json!({"calls": vec![["query", "Verify that Ines worked 19 days"]; 5000]})));
    assert!(verdict.to_string().len() <= 1 << 20);
    assert_eq!((&verdict["data"]["truncated"], verdict["data"].get("report")), (&json!(true), None));
    assert_verdict(&verdict, "fail", Some("question_format"));
}

proptest! {
    #![proptest_config(seeded(500))]
    #[test]
    fn a_damaged_event_still_gets_a_verdict(at in 0..150usize, byte: u8, cut: bool) {
        let mut body = question("1", GOOD).to_string().into_bytes();
        if cut { body.truncate(at) } else { body[at] = byte }
        let verdict = judge_bytes(&body);
        prop_assert!(!verdict.to_string().contains("error/worker"));
        prop_assert!(!cut || verdict["data"]["outcome"] == "error");
    }
}

#[test]
fn a_flood_of_values_is_refused_but_commas_in_text_are_not() {
    let app = crate::support::App::new();
    let mut event = crate::support::question("1", crate::support::GOOD);
    event["notes"] = "\\\",[{".repeat(600_000).into();
    crate::support::assert_verdict(&app.verify(&event), "pass", None);
    event["notes"] = vec![0; 600_000].into();
    assert!(app.verify(&event).to_string().contains("more than 500000 JSON values"));
}
