//! Checks an agent's final answer against what its tools returned.

mod facts;
mod outputs;
mod rules;
mod shorthand;
mod trace;

pub use rules::RULES;

use super::Case;
use super::claims::claim::Claim;
use super::claims::{Assessment, Assessor, Citation, Class};
use super::opinion::Opinion;
use super::words::{counted, excerpt};
use crate::event::evidence::{Asked, ask_all};
use crate::event::fault::Fault;
use crate::event::task::{or_default, parse_field};
use crate::event::{Judgment, Note, Outcome, Severity, Verifier};
use facts::Fact;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use trace::Trace;

const MAX_ANSWER_BYTES: usize = 512 << 10;
const MAX_FACTS: usize = 1000;
const MAX_FACT_BYTES: usize = 4096;
const MAX_REFS: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub low_confidence_threshold: f64,
    pub ignored_tools: Vec<String>,
    pub disclaimer: String,
}

#[derive(Deserialize)]
struct Input {
    #[serde(default, deserialize_with = "or_default")]
    original_query: String,
    executor_final_answer: String,
    tool_invocations: Option<Vec<trace::Invocation>>,
    tool_trace_summary: Option<Vec<trace::Entry>>,
    #[serde(default)]
    retry_context: Value,
    self_evaluation: Option<Map<String, Value>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "GroundingReport")]
pub struct Report {
    verdict: String,
    groundedness_score: f64,
    critical_fact_count: usize,
    pub facts_checked: Vec<CheckedFact>,
    rationale: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CheckedFact {
    pub fact: String,
    critical: bool,
    pub classification: Class,
    pub evidence_refs: Vec<EvidenceRef>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceRef {
    pub trace_ref: String,
    source_invocation_ids: Vec<Value>,
    pub quote: String,
}

struct Examined {
    input: Input,
    trace: Trace,
    facts: Vec<(Fact, Assessment)>,
}

fn examine(case: &Case) -> Asked<Examined> {
    let mut input: Input = parse_field(case.data, "")?;
    let (ignored, query) = (&case.settings.grounding.ignored_tools, &input.original_query);
    if input.executor_final_answer.len() > MAX_ANSWER_BYTES {
        return Err(Fault::limit("executor_final_answer", format!("longer than {MAX_ANSWER_BYTES} bytes")).into());
    }
    let facts = facts::split(&input.executor_final_answer);
    if facts.len() > MAX_FACTS || facts.iter().any(|fact| fact.text.len() > MAX_FACT_BYTES) {
        return Err(Fault::limit(
            "executor_final_answer",
            format!("more than {MAX_FACTS} facts, or a sentence over {MAX_FACT_BYTES} bytes"),
        )
        .into());
    }
    let trace = match (input.tool_invocations.take().filter(|calls| !calls.is_empty()), input.tool_trace_summary.take())
    {
        (None, Some(summary)) => Trace::of_summary(summary, ignored, query),
        (calls, _) => Trace::of_calls(&calls.unwrap_or_default(), ignored, query),
    };
    let mut assessor = Assessor::new(case, &trace.corpus);
    let assessments = ask_all(facts.iter().map(|fact| assessor.assess(&Claim::new(&fact.text, &fact.context))))?;
    Ok(Examined { input, trace, facts: facts.into_iter().zip(assessments).collect() })
}

/// Each critical fact with what decided it, for fitting the combiner.
pub fn explain(case: &Case) -> Asked<Vec<(String, Assessment)>> {
    Ok(examine(case)?
        .facts
        .into_iter()
        .filter(|(fact, _)| fact.is_critical)
        .map(|(fact, assessment)| (fact.text, assessment))
        .collect())
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    let Examined { input, trace, mut facts } = examine(case)?;
    let by_values: Vec<Class> =
        facts.iter().filter(|(fact, it)| fact.is_critical && it.is_proved).map(|(_, it)| it.class).collect();
    let judge_problems = ask_all(facts.iter_mut().map(|(fact, assessment)| consult_the_judge(case, fact, assessment)))?;
    let checked: Vec<CheckedFact> = facts.iter().map(|(fact, assessment)| checked(&trace, fact, assessment)).collect();
    let critical: Vec<Class> = checked.iter().filter(|fact| fact.critical).map(|fact| fact.classification).collect();
    let score = mean_weight(&critical);

    let mut notes: Vec<Note> = (0..facts.len())
        .filter_map(|index| note(index, &checked[index], &facts[index].1, judge_problems[index].as_deref()))
        .collect();
    let threshold = case.settings.grounding.low_confidence_threshold;
    if critical.is_empty() {
        notes.push(rules::NO_FACTS.note(
            "executor_final_answer",
            "The answer states no fact that could be checked.",
            "If it is meant to answer, state what the tools returned.",
        ));
    } else if score < threshold && notes.iter().all(|note| note.ceiling == Severity::Info) {
        notes.push(rules::LOW_SCORE.note(
            "executor_final_answer",
            format!("The groundedness score {score} is under {threshold}."),
            "Keep closer to the tools' own values and words.",
        ));
    }
    let outcome = case.outcome(&notes).max(if critical.is_empty() { Outcome::Unsure } else { Outcome::Pass });
    let count = |class| critical.iter().filter(|it| **it == class).count();
    let rationale = format!(
        "Of {}: {} with direct evidence, {} with indirect support, {} with no evidence, {} contradicted.",
        counted(critical.len(), "critical fact"),
        count(Class::DirectEvidence),
        count(Class::IndirectSupport),
        count(Class::NoEvidence),
        count(Class::Contradicted)
    );
    let report = Report {
        verdict: Verifier::Grounding.word(outcome).into(),
        groundedness_score: score,
        critical_fact_count: critical.len(),
        facts_checked: checked,
        rationale,
    };
    let mut judgment = Judgment::new(outcome, case.weigh_all(notes), &report);
    outputs::add(&mut judgment, case, input, &trace, &report, &by_values);
    Ok(judgment)
}

fn mean_weight(classes: &[Class]) -> f64 {
    let tenths = |class: &Class| match class {
        Class::DirectEvidence => 10,
        Class::IndirectSupport => 6,
        Class::NoEvidence | Class::Contradicted => 0,
    };
    (classes.iter().map(tenths).sum::<usize>() as f64 * 1000.0 / classes.len().max(1) as f64).round() / 10_000.0
}

/// For a fact that is still open. Gives the reason if the judge's reply did not count.
fn consult_the_judge(case: &Case, fact: &Fact, assessment: &mut Assessment) -> Asked<Option<String>> {
    if assessment.is_proved
        || assessment.class != Class::NoEvidence
        || !fact.is_critical
        || assessment.material.is_empty()
    {
        return Ok(None);
    }
    let mut passages: Vec<&(usize, String)> = assessment.material.iter().collect();
    passages.sort();
    passages.dedup();
    let material = passages.iter().map(|(_, words)| &**words).collect::<Vec<_>>().join("\n");
    let (class, answer) = match case.opinion("what an agent's tools returned", &fact.text, &material)? {
        Opinion::Supported(answer) => (Class::IndirectSupport, answer),
        Opinion::Contradicted(answer) => (Class::Contradicted, answer),
        Opinion::Failed(problem) => return Ok(Some(problem)),
        Opinion::NoJudge | Opinion::Unknown => return Ok(None),
    };
    let quoted = passages.iter().find(|(_, words)| words.contains(answer.quote.trim())).unwrap_or(&passages[0]);
    (assessment.class, assessment.citations) = (class, vec![Citation { passage: quoted.0, field: None }]);
    Ok(None)
}

fn checked(trace: &Trace, fact: &Fact, assessment: &Assessment) -> CheckedFact {
    let mut evidence_refs = Vec::new();
    for citation in &assessment.citations {
        let passage = &trace.corpus.passages[citation.passage];
        let (entry, ids) = &trace.sources[passage.setting.source];
        let reference = EvidenceRef {
            trace_ref: trace.summary[*entry].trace_ref.clone(),
            source_invocation_ids: ids.clone(),
            quote: trace.as_written(*entry, passage.quote(citation.field)).into(),
        };
        if evidence_refs.len() < MAX_REFS && !evidence_refs.contains(&reference) {
            evidence_refs.push(reference);
        }
    }
    CheckedFact { fact: fact.text.clone(), critical: fact.is_critical, classification: assessment.class, evidence_refs }
}

fn note(index: usize, fact: &CheckedFact, assessment: &Assessment, judge_problem: Option<&str>) -> Option<Note> {
    let (at, said) = (format!("facts_checked[{index}]"), excerpt(&fact.fact, 200));
    let part = assessment
        .culprit
        .as_ref()
        .filter(|culprit| culprit.len() + 5 < fact.fact.len())
        .map_or(String::new(), |culprit| format!(" (\"{}\")", excerpt(culprit, 60)));
    let note = match (fact.classification, fact.evidence_refs.first()) {
        (Class::Contradicted, Some(reference)) => {
            let message = format!(
                "\"{said}\" is contradicted{part}: {} has \"{}\".",
                reference.trace_ref,
                excerpt(&reference.quote, 200)
            );
            rules::CONTRADICTED.note(at, message, "Say what the tool returned.")
        }
        (Class::NoEvidence | Class::Contradicted, _) => {
            let judge = judge_problem.map_or(String::new(), |problem| format!(" The judge gave no answer: {problem}."));
            rules::NO_EVIDENCE.note(
                at,
                format!("\"{said}\" has no evidence{part}.{judge}"),
                "Call a tool that shows it, or leave it out.",
            )
        }
        _ => return None,
    };
    Some(if fact.critical { note } else { note.at_most(Severity::Info) })
}
