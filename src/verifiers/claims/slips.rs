//! Wrong values that no field's name gives away: miscopied, left unnamed, or turned round.

use super::claim::{Claim, overlap};
use super::compare::{agreement, is_comparable};
use super::corpus::{Corpus, Datum, Form, Passage};
use super::quantity::{self, Bound, Number, Quantity, Value};
use super::text::{self, is_kin, is_negated};
use super::{Check, Citation, rows};
use crate::pattern::re;
use chrono::{Datelike, Weekday};

/// Every pair is tried, so a long row of figures is not.
const MAX_VALUES_TO_TRADE: usize = 6;

pub struct Slip<'a> {
    corpus: &'a Corpus,
    claim: &'a Claim<'a>,
    quantity: &'a Quantity,
    /// Where the claim's other values were found.
    found: Vec<(&'a Quantity, Citation)>,
}

impl<'a> Slip<'a> {
    /// `checks` has one entry for each of the claim's quantities.
    pub fn new(corpus: &'a Corpus, claim: &'a Claim<'a>, quantity: &'a Quantity, checks: &[Check]) -> Self {
        let stated = |(quantity, check): (_, &Check)| match check {
            Check::Stated(cite) => Some((quantity, *cite)),
            _ => None,
        };
        Self { corpus, claim, quantity, found: claim.quantities.iter().zip(checks).filter_map(stated).collect() }
    }

    /// For a value that is nowhere in the evidence.
    pub fn true_value(&self, relevant: &[usize]) -> Option<Citation> {
        let is_plain = self.quantity.is_exact() && !matches!(self.quantity.value, Value::Code(_));
        is_plain.then(|| self.left_unsaid().or_else(|| self.last_in_its_record()).or_else(|| self.garbled(relevant)))?
    }

    /// For a value that stands at `cite`: the claim turns it round, or gives it the wrong day of the week.
    pub fn is_misused(&self, cite: Citation) -> bool {
        let passage = &self.corpus.passages[cite.passage];
        let text = cite.field.map_or(&passage.text, |field| &passage.fields[field].text);
        let theirs = quantity::find(text);
        let mut sources = theirs.iter().filter(|it| agreement(self.quantity, &it.value).is_some()).peekable();
        sources.peek().is_some()
            && sources.all(|source| {
                self.has_wrong_weekday(source)
                    || self.reverses_bound(passage, text, source)
                    || self.trades_places(text, &theirs, source)
            })
    }

    fn has_wrong_weekday(&self, source: &Quantity) -> bool {
        let said = re!(r"([A-Z][a-z]+day),? (?:the )?$").captures(&self.claim.text[..self.quantity.span.start]);
        let said = said.and_then(|found| found[1].parse::<Weekday>().ok());
        said.zip(source.value.date()).is_some_and(|(said, date)| said != date.weekday())
    }

    /// "At least 23 kg", in the very words that say "at most 23 kg".
    fn reverses_bound(&self, passage: &Passage, text: &str, source: &Quantity) -> bool {
        let is_upward = |text: &str, it: &Quantity| match it.bound {
            Bound::Above | Bound::AtLeast => Some(true),
            Bound::Below | Bound::AtMost => Some(false),
            _ => text[..it.span.start].ends_with("after ").then_some(true),
        };
        let sides = is_upward(self.claim.text, self.quantity).zip(is_upward(text, source));
        sides.is_some_and(|(ours, theirs)| ours != theirs)
            && self.words_in(passage).1 == 0
            && !is_negated(self.claim.text)
            && !is_negated(text)
            && text::segments(text).len() == 1
    }

    /// "From 55 to 40", where the evidence has "from 40 to 55".
    fn trades_places(&self, text: &str, theirs: &[Quantity], source: &Quantity) -> bool {
        let lead = |text: &str, all: &[Quantity], of: &Quantity| {
            let start = all.iter().map(|it| it.span.end).filter(|end| *end <= of.span.start).max().unwrap_or(0);
            let words = text[start..of.span.start].split_whitespace().rev().take(2);
            words.map(|word| text::term(&word.to_lowercase())).collect::<Vec<_>>()
        };
        let ours = |of: &Quantity| lead(self.claim.text, &self.claim.quantities, of);
        let is_its_partner = |other: &Quantity, its_source: &Quantity| {
            ours(self.quantity) == lead(text, theirs, its_source) && ours(other) == lead(text, theirs, source)
        };
        theirs.len().max(self.claim.quantities.len()) <= MAX_VALUES_TO_TRADE
            && ours(self.quantity) != lead(text, theirs, source)
            && !re!(r"(?i)between| or |(?-u:\b)and [$€£]?[0-9]").is_match(self.claim.text)
            && self.found.iter().filter(|(other, _)| is_comparable(&other.value, &self.quantity.value)).any(
                |(other, _)| theirs.iter().any(|it| agreement(other, &it.value).is_some() && is_its_partner(other, it)),
            )
    }

    /// The values of a passage that could be meant, and that the claim does not give elsewhere.
    fn unclaimed(&self, index: usize) -> impl Iterator<Item = (Citation, &Datum)> {
        let is_free = |datum: &&Datum| {
            is_comparable(&self.quantity.value, &datum.value)
                && self.claim.quantities.iter().all(|other| agreement(other, &datum.value).is_none())
        };
        let data = self.corpus.passages[index].data.iter().filter(is_free);
        data.map(move |datum| (Citation { passage: index, field: datum.field }, datum))
    }

    /// How many words beside the value the passage has, and how many it lacks.
    fn words_in(&self, passage: &Passage) -> (usize, usize) {
        let segment = self.claim.segment_at(self.quantity.span.start);
        let words = || self.claim.content().filter(|token| overlap(&token.span, &segment));
        let known = words().filter(|token| super::overlap::is_in(passage, token)).count();
        (known, words().count() - known)
    }

    /// "Tern has 40 seats and Skua 9": the second half leaves out the field that the first one named.
    fn left_unsaid(&self) -> Option<Citation> {
        let segment = self.claim.segment_at(self.quantity.span.start);
        let (_, before) = self.found.iter().rfind(|(it, _)| it.span.end <= segment.start && it.number().is_some())?;
        let key = &self.corpus.passages[before.passage].fields[before.field?].key;
        let is_meant = |row: &&usize| {
            let passage = &self.corpus.passages[**row];
            **row != before.passage && rows::is_named(passage, self.claim, &segment) && self.words_in(passage).1 == 0
        };
        let row = *self.corpus.siblings(before.passage).iter().find(is_meant)?;
        self.unclaimed(row).find(|(_, datum)| self.corpus.passages[row].key_of(datum) == Some(key)).map(|it| it.0)
    }

    /// The claim's other values come from one record, which has just one more of this kind.
    fn last_in_its_record(&self) -> Option<Citation> {
        let index = self.found.first()?.1.passage;
        let passage = &self.corpus.passages[index];
        let mut alike = self.unclaimed(index).filter(|(_, datum)| datum.value.has_unit());
        let is_about_it = passage.form == Form::Record
            && self.found.iter().all(|(_, cite)| cite.passage == index)
            && self.words_in(passage).1 <= usize::from(self.corpus.siblings(index).len() > 1)
            && passage.fields.iter().all(|field| !field.text.is_empty());
        alike.next().filter(|_| is_about_it && self.quantity.value.has_unit() && alike.next().is_none()).map(|it| it.0)
    }

    /// A nearby value, miscopied.
    fn garbled(&self, relevant: &[usize]) -> Option<Citation> {
        let named = rows::named(self.corpus, self.claim, relevant);
        let near = relevant.iter().copied().filter(|index| !rows::is_bystander(self.corpus, &named, *index)).take(4);
        let noun = self.claim.noun_after(self.quantity);
        let weights = self.claim.weights(&self.quantity.span);
        let is_the_source = |(cite, datum): &(Citation, &Datum)| {
            let (known, unknown) = self.words_in(&self.corpus.passages[cite.passage]);
            let is_labelled = weights.iter().any(|(term, weight)| {
                *weight >= 0.8 && (datum.noun.iter().chain(&datum.label)).any(|label| is_kin(label, term))
            });
            match (&self.quantity.value, &datum.value) {
                (Value::Number(ours), Value::Number(theirs))
                    if !ours.is_year() && (ours.unit.is_some() || theirs.unit.is_none()) =>
                {
                    let counts_the_same = noun.is_some() && noun == datum.noun.as_deref();
                    let is_telling = ours.significant_digits() > 2 && unknown <= known + 2;
                    is_miscopy(ours, theirs) && (counts_the_same || is_telling || is_labelled && unknown <= 1)
                }
                (Value::Date { year, month, day }, Value::Date { year: other, month: theirs, day: their_day }) => {
                    day.is_some() && (month, day) == (theirs, their_day) && year != other
                }
                _ => false,
            }
        };
        near.flat_map(|index| self.unclaimed(index)).find(is_the_source).map(|it| it.0)
    }
}

/// Two neighbouring digits swapped, or one digit too many or too few, or the point or the sign misplaced.
fn is_miscopy(ours: &Number, theirs: &Number) -> bool {
    let Some(amount) = ours.readings_of(theirs).first().copied() else { return false };
    let digits = |amount: f64| format!("{:.6}", amount.abs()).replace('.', "").trim_matches('0').as_bytes().to_vec();
    let (one, other) = (digits(ours.amount), digits(amount));
    let is_swapped = |at: usize| {
        let mut swapped = one.clone();
        swapped.swap(at - 1, at);
        swapped == other
    };
    let is_padded =
        |long: &[u8], short: &[u8]| (0..long.len()).any(|at| [&long[..at], &long[at + 1..]].concat() == short);
    one == other || (1..one.len()).any(is_swapped) || is_padded(&one, &other) || is_padded(&other, &one)
}
