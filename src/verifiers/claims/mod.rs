//! Decides whether evidence supports a claim: values first, then the entailment model. The judge is the caller's to ask.

pub mod claim;
pub mod combiner;
pub mod corpus;
mod derive;
pub mod flatten;
mod premise;
pub mod quantity;
mod roles;
mod signals;
pub mod states;
pub mod text;
pub mod units;
pub mod values;

use super::Case;
use crate::event::evidence::{Asked, ask_all};
use claim::Claim;
use corpus::Corpus;
use quantity::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use signals::Overlap;
use states::State;

/// The model's contradiction counts from this probability, in ten-thousandths,
const SURE_CONTRADICTION: u16 = 9000;
/// and only where the passages have this share of the claim's words: it also calls unrelated text a contradiction.
const SAME_TOPIC: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    DirectEvidence,
    IndirectSupport,
    NoEvidence,
    Contradicted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Citation {
    pub passage: usize,
    pub field: Option<usize>,
}

/// What the evidence says of one value or state in a claim.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Stated(Citation),
    Follows(Citation),
    /// It was an argument of the call, so it says what the evidence is about.
    Given,
    Contradicted(Citation),
    Absent,
}

impl Check {
    fn support(self) -> Option<Citation> {
        if let Self::Stated(citation) | Self::Follows(citation) = self { Some(citation) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub class: Class,
    pub citations: Vec<Citation>,
    /// Value checks decided it, so no model or judge may overturn it.
    pub is_proved: bool,
    /// The value that is absent or contradicted.
    pub culprit: Option<String>,
    /// The passages nearest to it, in words.
    pub material: Vec<(usize, String)>,
    /// What the combiner weighed, if it came to that.
    pub signals: combiner::Signals,
}

/// `among` is the number of claims that stand or fall with this one.
pub fn assess(case: &Case, corpus: &Corpus, claim: &Claim, among: usize) -> Asked<Assessment> {
    let relevant = claim.relevant(corpus);
    let (values, states) = check_values(corpus, claim, &relevant);
    let all = || values.iter().chain(&states);
    let cited = || all().filter_map(|state| state.check.support());
    let chosen = premise::choose(corpus, claim, &relevant, cited().map(|citation| citation.passage));
    let material = chosen
        .iter()
        .chain(&relevant)
        .take(8)
        .map(|index| (*index, premise::in_words(&corpus.passages[*index], claim, 80)))
        .collect();
    let mut found = Assessment {
        class: Class::NoEvidence,
        citations: vec![],
        is_proved: true,
        culprit: None,
        material,
        signals: vec![],
    };
    let culprit = |state: &State| Some(claim.text[state.span.clone()].trim_matches([',', ' ']).to_owned());
    for state in all().filter(|state| !state.is_tentative) {
        if let Check::Contradicted(citation) = state.check {
            return Ok(Assessment {
                class: Class::Contradicted,
                citations: vec![citation],
                culprit: culprit(state),
                ..found
            });
        }
    }
    if let Some(absent) = all().find(|state| !state.is_tentative && state.check == Check::Absent) {
        return Ok(Assessment { culprit: culprit(absent), ..found });
    }
    if signals::is_only_supposed(corpus, claim, &relevant) {
        return Ok(Assessment { is_proved: false, ..found });
    }
    let overlap = Overlap::measure(corpus, claim, &chosen, &values, &states);
    let supported = if all().any(|state| matches!(state.check, Check::Follows(_))) {
        Class::IndirectSupport
    } else {
        Class::DirectEvidence
    };
    found.citations = cited().chain(overlap.citations.iter().copied()).collect();
    if overlap.settles {
        return Ok(Assessment { class: supported, ..found });
    }
    found.is_proved = false;
    if found.citations.is_empty() && (chosen.is_empty() || overlap.is_foreign) {
        return Ok(found);
    }

    let premises =
        if case.settings.entailment && overlap.is_english { premise::premises(corpus, claim, &chosen) } else { vec![] };
    let scores = ask_all(premises.iter().map(|premise| case.evidence.entailment(premise, claim.text)))?;
    found.signals = overlap.signals(&scores, among);
    let first = chosen.first().map(|passage| Citation { passage: *passage, field: None });
    if combiner::support(&found.signals) >= 0.0 && !overlap.is_denied(&scores) {
        found.citations.extend(first.filter(|_| found.citations.is_empty()));
        return Ok(Assessment { class: Class::IndirectSupport, ..found });
    }
    let is_contradicted = overlap.is_denied(&scores)
        || overlap.covered >= SAME_TOPIC
            && scores.iter().all(|score| score.contradicts >= SURE_CONTRADICTION)
            && !scores.is_empty();
    Ok(match is_contradicted {
        true => Assessment { class: Class::Contradicted, citations: first.into_iter().collect(), ..found },
        false => Assessment { citations: vec![], ..found },
    })
}

fn check_values(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> (Vec<State>, Vec<State>) {
    let mut states = states::check(corpus, claim, relevant);
    states.extend(derive::extreme(corpus, claim, relevant).map(|(span, check)| State {
        span,
        check,
        is_tentative: false,
    }));
    states.extend(roles::check(corpus, claim, relevant));
    let mut values: Vec<State> = Vec::new();
    for quantity in &claim.quantities {
        let mut check = values::check(corpus, claim, quantity, relevant);
        // What a failed call said of itself, such as its status code.
        let in_complaint = |state: &State| {
            state.check.support().filter(|it| {
                corpus.passages[it.passage].form != corpus::Form::Record
                    && state.span.contains(&quantity.span.start)
                    && text::terms(&claim.text[quantity.span.clone()])
                        .all(|term| corpus.passages[it.passage].has(&term))
            })
        };
        if let Some(citation) = states.iter().find_map(in_complaint).filter(|_| check.support().is_none()) {
            check = Check::Stated(citation);
        }
        // "There are three ways" may count what the answer itself goes on to list.
        let is_loose = matches!(quantity.value, Value::Number(number) if number.is_spelt && number.unit.is_none())
            || matches!(quantity.value, Value::Date { year: None, day: None, .. });
        let state = State { span: quantity.span.clone(), check, is_tentative: is_loose && check == Check::Absent };
        // Two readings of one date share a span, and either may be the right one.
        match values.last_mut().filter(|last| last.span == state.span) {
            Some(last) if state.check.support().is_some() => *last = state,
            Some(_) => {}
            None => values.push(state),
        }
    }
    (values, states)
}
