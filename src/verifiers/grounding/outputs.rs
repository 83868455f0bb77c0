//! What the user is shown, what a second round is told, and the merged self-evaluation.

use super::trace::Trace;
use super::{Input, Report, mean_weight};
use crate::event::{Judgment, Next, Outcome};
use crate::verifiers::Case;
use crate::verifiers::claims::{Class, text};
use serde_json::{Value, json};

const TRACEABILITY_VERSION: &str = "1";

pub(super) fn add(
    judgment: &mut Judgment,
    case: &Case,
    input: Input,
    trace: &Trace,
    report: &Report,
    by_values: &[Class],
) {
    let of = |classes: &[Class]| -> Vec<&str> {
        report
            .facts_checked
            .iter()
            .filter(|it| it.critical && classes.contains(&it.classification))
            .map(|it| &*it.fact)
            .collect()
    };
    let (gaps, contradicted) = (of(&[Class::NoEvidence]), of(&[Class::Contradicted]));
    let is_first_round = input.retry_context.is_null() || input.retry_context == "";
    let has_something_to_mend = judgment.outcome != Outcome::Pass && !(gaps.is_empty() && contradicted.is_empty());
    let has_no_facts = report.critical_fact_count == 0;
    if judgment.outcome != Outcome::Pass {
        judgment.next = if is_first_round && has_something_to_mend { Next::Retry } else { Next::Review };
    }
    if judgment.next == Next::Retry {
        judgment.outputs.retry_context = Some(json!({"round": 2, "gaps": gaps, "contradictions": contradicted}));
    }

    let answer = &input.executor_final_answer;
    let words = if answer.contains(text::is_han) { &CHINESE } else { &ENGLISH };
    let list = |title: &str, items: &[&str]| {
        if items.is_empty() { String::new() } else { format!("\n\n{title}\n- {}", items.join("\n- ")) }
    };
    judgment.outputs.user_output = Some(match judgment.outcome {
        Outcome::Fail => {
            let tools: std::collections::BTreeSet<&str> = trace.summary.iter().map(|entry| &*entry.tool).collect();
            let look_again =
                format!("{} {}", words.look_again, tools.into_iter().take(5).collect::<Vec<_>>().join(", "));
            let confirmed = of(&[Class::DirectEvidence, Class::IndirectSupport]);
            [
                words.withheld.to_owned(),
                list(words.confirmed, &confirmed),
                list(words.gaps, &gaps),
                list(words.next_steps, &[&look_again, words.ask_again]),
            ]
            .concat()
        }
        Outcome::Unsure if !has_no_facts => {
            format!("{}\n\n{answer}{}", case.settings.grounding.disclaimer, list(words.gaps, &gaps))
        }
        _ => answer.clone(),
    });

    let mut evaluation = serde_json::to_value(report).unwrap_or_default();
    evaluation["tool_trace_summary"] = json!(trace.summary);
    evaluation["traceability_version"] = TRACEABILITY_VERSION.into();
    let mut merged = input.self_evaluation.unwrap_or_default();
    merged.insert("verifier_evaluation".into(), evaluation);
    merged.insert("rule_evaluation".into(), json!({"score": mean_weight(by_values), "facts_decided": by_values.len()}));
    judgment.outputs.self_evaluation = Some(Value::Object(merged));
}

struct Wording {
    withheld: &'static str,
    confirmed: &'static str,
    gaps: &'static str,
    next_steps: &'static str,
    look_again: &'static str,
    ask_again: &'static str,
}

const ENGLISH: Wording = Wording {
    withheld: "The drafted answer disagreed with the evidence, so it is not shown.",
    confirmed: "Confirmed:",
    gaps: "Not confirmed:",
    next_steps: "Next steps:",
    look_again: "Read the results of:",
    ask_again: "Ask again, about one thing at a time.",
};

const CHINESE: Wording = Wording {
    withheld: "拟定的回答与证据不符，因此不予显示。",
    confirmed: "已确认：",
    gaps: "未能确认：",
    next_steps: "后续步骤：",
    look_again: "请查看以下工具的结果：",
    ask_again: "请缩小问题范围后再次提问。",
};
