//! Decides whether evidence supports a claim: values first, then the entailment model. The judge is the caller's to ask.

pub mod claim;
pub mod combiner;
pub mod compare;
pub mod corpus;
mod derive;
pub mod flatten;
mod overlap;
mod premise;
pub mod quantity;
mod rows;
mod series;
mod signals;
mod slips;
pub mod states;
pub mod text;
pub mod units;
mod values;
mod wording;

use super::Case;
use crate::event::evidence::{Asked, Entailment};
use claim::Claim;
use corpus::Corpus;
use overlap::Overlap;
use premise::Writer;
use quantity::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use slips::Slip;
use states::State;

/// From this probability, in ten-thousandths, the model is not shown more of the evidence.
const SURE_ENTAILMENT: u16 = 9000;
/// The model's contradiction counts from this probability,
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
    /// It fits, but only the words around it can say whether that is what is meant.
    Likely(Citation),
    /// It was an argument of the call, so it says what the evidence is about.
    Given,
    Contradicted(Citation),
    Absent,
}

impl Check {
    fn support(self) -> Option<Citation> {
        if let Self::Stated(citation) | Self::Follows(citation) | Self::Likely(citation) = self {
            Some(citation)
        } else {
            None
        }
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

/// Assesses the claims of one answer in their order, since a later one may reckon with an earlier one's numbers.
pub struct Assessor<'a> {
    case: &'a Case<'a>,
    corpus: &'a Corpus,
    said: Vec<derive::Operand>,
}

impl<'a> Assessor<'a> {
    pub fn new(case: &'a Case<'a>, corpus: &'a Corpus) -> Self {
        Self { case, corpus, said: vec![] }
    }

    pub fn assess(&mut self, claim: &Claim) -> Asked<Assessment> {
        let corpus = self.corpus;
        let relevant = claim.relevant(corpus);
        let states = states::check(corpus, claim, &relevant);
        let values = self.check_values(claim, &relevant, &states);
        let all = || values.iter().chain(&states);
        let cited = || all().filter_map(|state| state.check.support());
        let chosen = premise::choose(corpus, claim, &relevant, cited().map(|citation| citation.passage));
        let as_it_is = Writer { corpus, claim, values: &[] };
        let material =
            chosen.iter().chain(&relevant).take(8).map(|index| (*index, as_it_is.passage(*index, 80))).collect();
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
        if wording::is_only_supposed(corpus, claim, &relevant) || wording::invents_a_cause(corpus, claim, &relevant) {
            return Ok(Assessment { is_proved: false, ..found });
        }
        let overlap = Overlap::measure(corpus, claim, &chosen, &values, &states);
        found.citations = cited().chain(overlap.citations()).collect();
        if overlap.settles() {
            let is_derived = all().any(|state| matches!(state.check, Check::Follows(_)));
            return Ok(Assessment {
                class: if is_derived { Class::IndirectSupport } else { Class::DirectEvidence },
                ..found
            });
        }
        found.is_proved = false;
        if found.citations.is_empty() && chosen.is_empty() {
            return Ok(found);
        }

        let scores = self.ask_the_model(&Writer { corpus, claim, values: &values }, &chosen, &relevant)?;
        found.signals = signals::of(&overlap, &scores);
        let first = chosen.first().map(|passage| Citation { passage: *passage, field: None });
        // A flipped negation is a contradiction unless the model reads it otherwise.
        let is_denied = overlap.flips_negation()
            && scores.iter().all(|score| score.entails < 5000)
            && scores.first().is_none_or(|score| score.contradicts >= 5000);
        if combiner::support(&found.signals) >= 0.0 && !is_denied {
            found.citations.extend(first.filter(|_| found.citations.is_empty()));
            return Ok(Assessment { class: Class::IndirectSupport, ..found });
        }
        let is_refuted = !scores.is_empty() && scores.iter().all(|score| score.contradicts >= SURE_CONTRADICTION);
        Ok(match is_denied || is_refuted && signals::known_characters(&overlap) >= SAME_TOPIC {
            true => Assessment { class: Class::Contradicted, citations: first.into_iter().collect(), ..found },
            false => Assessment { citations: vec![], ..found },
        })
    }

    /// About the nearest passages, and about more of the evidence unless those were enough.
    fn ask_the_model(&self, writer: &Writer, chosen: &[usize], relevant: &[usize]) -> Asked<Vec<Entailment>> {
        let text = writer.claim.text;
        if !self.case.settings.entailment || chosen.is_empty() {
            return Ok(vec![]);
        }
        let (close, wide) = (writer.close(chosen), writer.wide(chosen, relevant));
        let mut scores = vec![self.case.evidence.entailment(&close, text)?];
        if scores[0].entails < SURE_ENTAILMENT && wide != close {
            scores.push(self.case.evidence.entailment(&wide, text)?);
        }
        Ok(scores)
    }

    fn check_values(&mut self, claim: &Claim, relevant: &[usize], states: &[State]) -> Vec<State> {
        let mut checks = vec![Check::Absent; claim.quantities.len()];
        // Twice, since a number may follow from one that comes after it.
        for _ in 0..2 {
            let known = self.said.len();
            for (quantity, check) in claim.quantities.iter().zip(&mut checks).filter(|(_, it)| it.support().is_none()) {
                *check = values::check(self.corpus, claim, quantity, relevant, &self.said);
                if let Some((number, cite)) = quantity.number().zip(check.support()).filter(|_| quantity.is_exact()) {
                    self.said.push(derive::Operand::new(*number, cite));
                }
            }
            if self.said.len() == known {
                break;
            }
        }
        let mut values: Vec<State> = Vec::new();
        for (quantity, &check) in claim.quantities.iter().zip(&checks) {
            // A state may account for a value: the "seven days" of weekly hours, a failed call's status code.
            let accounts_for_it = |state: &State| {
                let cite = state.check.support()?;
                let passage = &self.corpus.passages[cite.passage];
                let is_in_it = text::terms(&claim.text[quantity.span.clone()]).all(|term| passage.has(&term))
                    || quantity::find(&passage.text).iter().any(|it| compare::agreement(quantity, &it.value).is_some());
                let is_a_week = cite.field.is_none()
                    && passage.form == corpus::Form::Record
                    && state.span.contains(&quantity.span.start);
                (is_a_week || matches!(passage.form, corpus::Form::Failure | corpus::Form::Nothing) && is_in_it)
                    .then_some(state.check)
            };
            let check = states.iter().find_map(accounts_for_it).filter(|_| check.support().is_none()).unwrap_or(check);
            // "There are three ways" may count what the answer itself goes on to list.
            let is_loose = quantity.number().is_some_and(|number| number.is_spelt && number.unit.is_none())
                || matches!(quantity.value, Value::Date { year: None, day: None, .. });
            let slip = Slip::new(self.corpus, claim, quantity, &checks);
            let slip = match check {
                Check::Absent if !is_loose => slip.true_value(relevant),
                Check::Stated(cite) => slip.is_misused(cite).then_some(cite),
                _ => None,
            };
            let check = slip.map_or(check, Check::Contradicted);
            let state = State { span: quantity.span.clone(), check, is_tentative: is_loose && check == Check::Absent };
            // Two readings of one date share a span, and either may be the right one.
            match values.last_mut().filter(|last| last.span == state.span) {
                Some(last) if state.check.support().is_some() => *last = state,
                Some(_) => {}
                None => values.push(state),
            }
        }
        values
    }
}
