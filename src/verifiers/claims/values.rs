//! Matches a claim's values to the right field of the right record.

use super::claim::{Claim, Weights, total};
use super::compare::{Agreement, agreement, is_close_to_bound, is_comparable, within_bound};
use super::corpus::{Content, Corpus, Datum, Form, Passage};
use super::quantity::{Bound, Number, Quantity, Value};
use super::text::{Kind, Token, is_han, is_kin};
use super::units::Dimension;
use super::{Check, Citation, derive, rows, units};
use crate::pattern::re;

/// A rival must fit the claim's words better than the match by this much.
const MARGIN: f64 = 0.3;

#[derive(Clone, Copy)]
struct Candidate<'c> {
    index: usize,
    passage: &'c Passage,
    datum: &'c Datum,
    /// How well its field's name fits the words beside the claimed value.
    label: f64,
    /// That, and how well its record fits the rest.
    fit: f64,
    /// The part of `fit` that the sentence before gave.
    carried: f64,
}

impl<'c> Candidate<'c> {
    fn new(
        corpus: &'c Corpus,
        claim: &Claim,
        index: usize,
        datum: &'c Datum,
        weights: &Weights,
        [noun, predicate]: [Option<&str>; 2],
    ) -> Self {
        let passage = &corpus.passages[index];
        let in_label = |term: &str| datum.label.iter().any(|label| is_kin(label, term));
        let counts_the_same = noun.is_some_and(|noun| {
            datum.noun.as_deref().map_or(datum.field.is_some() && in_label(noun), |theirs| is_kin(theirs, noun))
        });
        // In "3 tests passed", a field `passed` is meant before a field `tests`.
        let is_the_predicate = datum.number().is_some_and(|number| number.unit.is_none())
            && datum.field.zip(predicate).is_some_and(
                |(field, predicate)| matches!(&passage.fields[field].key_terms[..], [key] if key == predicate),
            );
        let label = total(weights, in_label) + if is_the_predicate { 1.7 } else { f64::from(counts_the_same) };
        // The names of a record's other fields say nothing about which record it is.
        let is_a_key = |term: &str| {
            passage.fields.iter().any(|field| field.key_terms.iter().any(|key| key == term))
                && !passage.fields.iter().any(|field| field.terms.iter().any(|it| it == term))
        };
        let is_of_the_record = |term: &str| !in_label(term) && passage.has(term) && !is_a_key(term);
        // What all the call's records share tells less than what this one holds.
        let record = total(weights, is_of_the_record)
            - 0.3 * total(weights, |term| is_of_the_record(term) && !passage.terms.contains(term));
        // Of two fields that both fit, the one with no words left over is meant.
        let spare = datum.field.map_or(0, |field| {
            passage.fields[field].key_terms.iter().filter(|key| !weights.keys().any(|term| is_kin(key, term))).count()
        });
        let is_carried =
            |term: &str| claim.context.contains(term) && claim.tokens.iter().all(|token| token.term != term);
        let carried =
            total(weights, |term| (in_label(term) || passage.has(term) && !is_a_key(term)) && is_carried(term));
        Self { index, passage, datum, label, carried, fit: label + record - 0.02 * spare as f64 }
    }

    fn cite(&self) -> Citation {
        Citation { passage: self.index, field: self.datum.field }
    }
}

fn best<'c>(candidates: impl Iterator<Item = Candidate<'c>>) -> Option<Candidate<'c>> {
    candidates.reduce(|best, next| if next.fit > best.fit { next } else { best })
}

pub fn check(
    corpus: &Corpus,
    claim: &Claim,
    quantity: &Quantity,
    relevant: &[usize],
    said: &[derive::Operand],
) -> Check {
    let (weights, noun) =
        (claim.weights(&quantity.span), [claim.noun_after(quantity), claim.predicate_after(quantity)]);
    let data = |index: usize| corpus.passages[index].data.iter().map(move |datum| (index, datum));
    let candidate = |(index, datum)| Candidate::new(corpus, claim, index, datum, &weights, noun);
    // Prose may itself say "more than 50", but a field that is 50 is not more.
    let is_strict = matches!(quantity.bound, Bound::Above | Bound::Below);
    let agrees = |(index, datum): &(usize, &Datum)| {
        agreement(quantity, &datum.value).is_some()
            && !(is_strict
                && datum.field.is_some_and(|field| corpus.passages[*index].fields[field].text.parse::<f64>().is_ok()))
    };
    let elsewhere = (0..corpus.passages.len()).flat_map(data).filter(agrees).take(200);
    let matched = best(relevant.iter().copied().flat_map(data).filter(agrees).chain(elsewhere).map(candidate));

    let segment = claim.segment_at(quantity.span.start);
    let is_claimed_too = |datum: &Datum| {
        let is_near =
            |other: &&Quantity| segment.contains(&other.span.start) || !matches!(other.value, Value::Number(_));
        claim.quantities.iter().filter(is_near).any(|other| agreement(other, &datum.value).is_some())
    };
    let needs_a_unit = is_measured(corpus, quantity, relevant);
    let rivals = relevant
        .iter()
        .copied()
        .flat_map(data)
        .filter(|(_, datum)| is_comparable(&quantity.value, &datum.value) && !is_claimed_too(datum))
        .filter(|(_, datum)| datum.value.has_unit() || !needs_a_unit);
    let rival =
        best(rivals.map(candidate).filter(|rival| answers_the_same(corpus, claim, quantity, rival, matched.as_ref())));

    // Where the evidence gives the very total or remainder, or the number is too plain or is another
    // record's, arithmetic is no excuse.
    let derived = derive::check(corpus, claim, quantity, relevant, said).filter(|derived| {
        if matched.is_some() && rival.is_some() && matches!(derived, Check::Likely(_)) {
            return false;
        }
        let Some(rival) = rival.filter(|rival| rival.label >= 0.8) else { return true };
        let is_the_result = rival.passage.table.is_none_or(|table| corpus.tables[table].rows.len() == 1)
            && rival.passage.key_of(rival.datum).is_some_and(|key| re!("(?i)remain|left|avail|free|剩").is_match(key));
        let is_plain = quantity
            .number()
            .is_some_and(|number| number.significant_digits() < 3 && (number.unit.is_none() || rival.label >= 1.6));
        !(is_the_result && derived.support().is_some() && noun[0].is_some()
            || is_plain && matches!(derived, Check::Likely(_)))
    });
    let is_outdone = |matched: &Candidate| {
        let is_its_name = matched.datum.field.is_some() && matched.datum.field == matched.passage.name;
        let is_named_here = |it: &Candidate| rows::is_named(it.passage, claim, &segment);
        rival
            .filter(|rival| is_named_here(rival) || !is_named_here(matched) || matched.label < rival.label)
            .is_some_and(|rival| {
                // Another field, of a record that the claim merely shares words with, must be named more nearly.
                let is_another_field = rival.passage.key_of(rival.datum) != matched.passage.key_of(matched.datum);
                let is_named_better = !is_another_field
                    || (matched.label < 0.8 && (rival.label >= 0.8 || is_named_here(&rival))
                        || rival.label > matched.label + 1.5 * MARGIN)
                        && !is_of_another_scale(quantity, rival.datum);
                // The sentence before decides only where the claim's own words do not.
                let by_own_words = (rival.fit - rival.carried) - (matched.fit - matched.carried);
                let lead = if is_another_field || by_own_words.abs() > 0.1 && !claim.leans_back() {
                    by_own_words
                } else {
                    rival.fit - matched.fit
                };
                let is_only_the_rivals = |token: &Token| {
                    token.kind == Kind::Name && rival.passage.has(&token.term) && !matched.passage.has(&token.term)
                };
                let margin = if claim.tokens_in(&segment).any(is_only_the_rivals) { 0.0 } else { MARGIN };
                lead > margin && is_named_better && !is_its_name
            })
    };
    let given = || as_an_argument(corpus, claim, quantity, relevant);
    match (matched, derived, rival) {
        (Some(matched), derived, _)
            if !is_outdone(&matched) && (matched.label >= 0.8 || !matches!(derived, Some(Check::Contradicted(_)))) =>
        {
            match agreement(quantity, &matched.datum.value) {
                Some(Agreement::Same) => Check::Stated(matched.cite()),
                _ => Check::Follows(matched.cite()),
            }
        }
        (None, Some(Check::Likely(_)), _) if let Some(check @ Check::Contradicted(_)) = given() => check,
        (_, Some(derived), _) => derived,
        (None, ..) if let Some(cite) = as_a_loss(corpus, claim, quantity, relevant) => Check::Likely(cite),
        (None, ..) if let Some(check) = given() => check,
        (_, _, Some(rival))
            if within_bound(quantity, &rival.datum.value) == Some(true) && !is_another_limit(quantity, &rival) =>
        {
            Check::Follows(rival.cite())
        }
        (_, _, Some(rival)) if !is_left_null(corpus, relevant, &weights, rival.label) => {
            Check::Contradicted(rival.cite())
        }
        _ => {
            let is_of_its_kind =
                |found: &Number| quantity.number().is_some_and(|ours| ours.unit.is_some() == found.unit.is_some());
            let is_close = |(_, datum): &(usize, &Datum)| {
                datum.number().is_some_and(|it| is_of_its_kind(it) && is_close_to_bound(quantity, it))
            };
            best(relevant.iter().copied().take(4).flat_map(data).filter(is_close).map(candidate))
                .map_or(Check::Absent, |it| Check::Likely(it.cite()))
        }
    }
}

/// The nearest passages give this kind of measure with its unit, so a bare number there is something else.
fn is_measured(corpus: &Corpus, quantity: &Quantity, relevant: &[usize]) -> bool {
    let dimension = quantity.number().and_then(Number::dimension);
    let mut near = relevant.iter().take(4).flat_map(|index| &corpus.passages[*index].data).filter_map(Datum::number);
    !matches!(dimension, None | Some(Dimension::Money(_) | Dimension::Percent))
        && near.any(|it| it.dimension() == dimension)
}

/// 58.42 is no wrong value of a field that holds 1.
fn is_of_another_scale(claimed: &Quantity, rival: &Datum) -> bool {
    claimed.number().zip(rival.number()).is_some_and(|(ours, theirs)| {
        ours.step < 1.0 && theirs.step >= 1.0 && ours.significant_digits() > 2 && ours.amount > 10.0 * theirs.amount
    })
}

/// The value was passed to the call. That shows nothing if the result has another in its place.
fn as_an_argument(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let was_passed =
        |index: &&usize| corpus.passages[**index].setting.values.iter().any(|it| agreement(quantity, it).is_some());
    let index = *relevant.iter().take(3).find(was_passed)?;
    let passage = &corpus.passages[index];
    let takes_its_place = |datum: &&Datum| {
        let is_the_argument = |field: usize| match &passage.fields[field].key_terms[..] {
            [key] => passage.setting.terms.contains(key),
            _ => false,
        };
        datum.field.is_some_and(is_the_argument)
            && matches!(datum.value, Value::Date { .. } | Value::Time { .. })
            && is_comparable(&quantity.value, &datum.value)
            && !passage.setting.values.contains(&datum.value)
            && claim.quantities.iter().all(|other| agreement(other, &datum.value).is_none())
    };
    let tells_of_the_wish =
        re!(r"(?i)ask|request|want|instead|rather|(?-u:\b)no|n't|full|unavail").is_match(claim.text);
    let instead = passage
        .data
        .iter()
        .find(takes_its_place)
        .filter(|_| corpus.siblings(index).len() < 2 && !tells_of_the_wish && quantity.is_exact());
    Some(instead.map_or(Check::Given, |datum| Check::Contradicted(Citation { passage: index, field: datum.field })))
}

/// "Tax took 903" and "down 4%", where the evidence has them below zero.
fn as_a_loss(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Citation> {
    let tells_of_a_loss = re!(
        r"(?i)took|deduct|cost|fell|drop|down|los[st]|decreas|declin|reduc|owe|debit|withdr|charg|paid|pay|tax|below|less|lower|spent|refund|discount|overdr|short|slip|slid|dip|shr[aiu]nk|[扣降跌亏支滑减]"
    );
    let number = quantity.number().filter(|_| tells_of_a_loss.is_match(claim.text))?;
    let negative = Quantity { value: Value::Number(Number { amount: -number.amount, ..*number }), ..quantity.clone() };
    relevant.iter().take(4).find_map(|&passage| {
        let datum = corpus.passages[passage].data.iter().find(|datum| agreement(&negative, &datum.value).is_some())?;
        Some(Citation { passage, field: datum.field })
    })
}

/// "Up to four" does not allow "up to six".
fn is_another_limit(claimed: &Quantity, rival: &Candidate) -> bool {
    let is_its_limit = |found: &Quantity| found.value == rival.datum.value && found.bound == claimed.bound;
    claimed.bound == Bound::AtMost
        && rival.passage.form == Form::Sentence
        && (rival.datum.label.iter().any(|word| word.starts_with("max"))
            || rival.passage.sequence.len() <= 8 && rival.passage.has("maximum")
            || super::quantity::find(&rival.passage.text).iter().any(is_its_limit))
}

/// Whether a different value is the evidence's answer to what the claim answers.
fn answers_the_same(
    corpus: &Corpus,
    claim: &Claim,
    quantity: &Quantity,
    rival: &Candidate,
    matched: Option<&Candidate>,
) -> bool {
    let (passage, datum) = (rival.passage, rival.datum);
    let is_same_kind = quantity.value.has_unit() && datum.value.has_unit() && !matches!(quantity.value, Value::Code(_));
    if passage.form == Form::Record {
        let is_its_only_one = passage
            .data
            .iter()
            .filter(|other| {
                is_comparable(&quantity.value, &other.value) && other.value.has_unit() == datum.value.has_unit()
            })
            .count()
            == 1;
        let is_twin = matched.is_some_and(|matched| {
            matched.passage.key_of(matched.datum) == passage.key_of(datum) && matched.index != rival.index
        });
        // An id that the evidence lacks names another thing; it is no wrong value of this one.
        let is_subject = matches!(&quantity.value, Value::Code(code) if code.contains(char::is_alphabetic))
            && matched.is_none()
            && claim.tokens.iter().filter(|token| token.span.end <= quantity.span.start).count() < 2;
        let is_unitless_guess =
            quantity.value.has_unit() != datum.value.has_unit() && matches!(datum.value, Value::Number(_));
        let counts_something_else =
            claim.noun_after(quantity).is_some_and(|noun| !passage.has(noun) && !claim.context.contains(noun))
                && !is_same_kind;
        // A record's one number or date need not be the year of whatever the claim speaks of.
        let is_a_year = matches!(&quantity.value, Value::Number(number) if number.is_year());
        let unknown_words = claim
            .tokens_in(&claim.segment_at(quantity.span.start))
            .filter(|token| {
                token.is_content() && !super::claim::overlap(&token.span, &quantity.span) && !passage.has(&token.term)
            })
            .count();
        let is_all_known = unknown_words <= usize::from(!is_a_year);
        // "Paying early costs a settlement fee" is not about `monthly_payment`.
        let is_named_in_part = datum.field.is_some_and(|field| {
            let is_unsaid =
                |key: &String| units::named(key).is_none() && claim.tokens.iter().all(|it| !is_kin(key, &it.term));
            passage.fields[field].key_terms.iter().any(is_unsaid)
        });
        let is_of_a_failed_call = || {
            let failures = || corpus.passages.iter().filter(|it| it.form == Form::Failure);
            claim
                .content()
                .any(|token| !passage.has(&token.term) && failures().any(|it| it.setting.terms.contains(&token.term)))
        };
        let is_another_matter = matched.is_none()
            && is_named_in_part
            && !claim.text.contains(is_han)
            && (unknown_words > 2 || unknown_words > 1 && is_of_a_failed_call());
        return !is_subject
            && (rival.label >= 0.8 && !counts_something_else && !is_another_matter
                || is_twin
                || is_its_only_one
                    && rival.fit >= 0.8
                    && !is_unitless_guess
                    && is_all_known
                    && (is_same_kind || !counts_something_else));
    }
    let counts_the_same =
        datum.noun.as_deref().zip(claim.noun_after(quantity)).is_some_and(|(theirs, ours)| is_kin(theirs, ours));
    let segment = claim.segment_at(quantity.span.start);
    let words: Vec<_> = claim.content().filter(|token| segment.contains(&token.span.start)).collect();
    let is_covered =
        3 * words.iter().filter(|token| passage.has(&token.term) || claim.context.contains(&token.term)).count()
            >= 2 * words.len();
    match matched {
        None => {
            is_covered
                && (counts_the_same
                    || rival.label >= 0.8
                        && (is_same_kind || datum.noun.is_none() || claim.noun_after(quantity).is_none()))
        }
        // In prose, a true value is misplaced only between sentences of one pattern.
        Some(matched) => {
            let shared = passage
                .terms
                .iter()
                .filter(|term| matched.passage.terms.contains(*term) && term.contains(char::is_alphabetic))
                .count();
            let is_parallel = 5 * shared >= 2 * passage.sequence.len().max(matched.passage.sequence.len())
                && passage.sequence.len() <= 24;
            let is_same_slot = datum.noun == matched.datum.noun || matched.index == rival.index && counts_the_same;
            let said_in = |passage: &Passage| words.iter().filter(|token| passage.has(&token.term)).count();
            let is_of_another_matter = words.len() > 2
                && said_in(passage) == words.len()
                && 3 * said_in(matched.passage) <= words.len()
                && matches!(quantity.value, Value::Time { .. } | Value::Date { .. })
                && passage.data.iter().filter(|it| is_comparable(&quantity.value, &it.value)).count() == 1;
            let is_only_the_rivals = |token: &&Token| passage.has(&token.term) && !matched.passage.has(&token.term);
            let is_proper = |token: &Token| {
                token.kind != Kind::Word || claim.text[token.span.clone()].starts_with(char::is_uppercase)
            };
            // A long sentence shares words with many others, so only a name or the nearest words can move its value.
            let points_away = words.iter().copied().filter(is_only_the_rivals).any(is_proper)
                || claim.content().count() <= 6
                || rival.label > matched.label + 1.0;
            matched.passage.form == Form::Sentence
                && (is_parallel && is_covered && is_same_slot && points_away || is_of_another_matter)
        }
    }
}

/// The field that the claim speaks of is null, so the evidence is silent on it.
fn is_left_null(corpus: &Corpus, relevant: &[usize], weights: &Weights, rival_label: f64) -> bool {
    let mut nulls = relevant
        .iter()
        .flat_map(|index| &corpus.passages[*index].fields)
        .filter(|field| field.content == Content::Null);
    nulls
        .any(|field| total(weights, |term| field.key_terms.iter().any(|key| is_kin(key, term))) >= rival_label.max(0.8))
}
