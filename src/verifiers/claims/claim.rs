//! One statement to check, and the passages that are about it.

use super::corpus::{Corpus, Form};
use super::quantity::{self, Quantity};
use super::text::{self, Token};
use crate::pattern::re;
use foldhash::{HashMap, HashSet};
use std::ops::Range;

/// Rivals and premises are chosen among this many passages.
const MAX_RELEVANT: usize = 40;

pub struct Claim<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
    pub quantities: Vec<Quantity>,
    pub segments: Vec<Range<usize>>,
    pub clauses: Vec<Range<usize>>,
    /// The terms of what came before it: the last sentence, a list's heading.
    pub context: HashSet<String>,
}

/// How much each term bears on one place in a claim.
pub type Weights<'c> = HashMap<&'c str, f64>;

impl<'a> Claim<'a> {
    pub fn new(text: &'a str, context: &str) -> Self {
        // These point at the evidence, give a scale or are denied; they are not claims about the world.
        let is_framing = |it: &Quantity| {
            let (before, after) = (&text[..it.span.start], &text[it.span.end..]);
            re!(r"(?i)(passages?|step|source|document|reference)s? #?([0-9],? (and |& )?)*$|\[$").is_match(before)
                || before.ends_with("out of ") && matches!(&text[it.span.clone()], "5" | "five")
                || before.ends_with("he other ")
                    && it.number().is_some_and(|number| number.is_spelt && number.unit.is_none())
                || after.starts_with(" words")
                || re!(r"[0-9].*, not $").is_match(before)
        };
        let quantities = quantity::find(text).into_iter().filter(|it| !is_framing(it)).collect();
        let moves_on = re!(r"^(The (second|third|fourth|other|last|next)|Another)(?-u:\b)").is_match(text);
        Self {
            text,
            tokens: text::tokens(text),
            quantities,
            segments: text::segments(text),
            clauses: text::clauses(text),
            context: text::terms(if moves_on { "" } else { context }).collect(),
        }
    }

    /// The words that the evidence has to account for, the values aside.
    pub fn content(&self) -> impl Iterator<Item = &Token> {
        self.tokens
            .iter()
            .filter(|token| token.is_content() && !self.quantities.iter().any(|it| overlap(&it.span, &token.span)))
    }

    pub fn segment_at(&self, offset: usize) -> Range<usize> {
        self.segments.iter().find(|segment| segment.contains(&offset)).cloned().unwrap_or(self.whole())
    }

    pub fn clause_at(&self, offset: usize) -> Range<usize> {
        self.clauses.iter().find(|clause| clause.contains(&offset)).cloned().unwrap_or(self.whole())
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.text.len()
    }

    /// It opens with a word that stands for something in the sentence before.
    pub fn leans_back(&self) -> bool {
        text::leans_back(self.text)
    }

    pub fn tokens_in<'s>(&'s self, range: &'s Range<usize>) -> impl Iterator<Item = &'s Token> {
        self.tokens.iter().filter(|token| range.contains(&token.span.start))
    }

    /// Near words count most, then those before, then those after, then the context.
    pub fn weights(&self, place: &Range<usize>) -> Weights<'_> {
        let segment = self.segment_at(place.start);
        let mut weights: Weights = self.context.iter().map(|term| (term.as_str(), 0.2)).collect();
        for token in self.tokens.iter().filter(|token| !overlap(&token.span, place)) {
            let distance = token
                .span
                .start
                .abs_diff(place.start)
                .min(token.span.start.abs_diff(place.end))
                .min(token.span.end.abs_diff(place.start)) as f64;
            let weight = match token.span.start {
                at if segment.contains(&at) => 0.8 + 0.4 / (1.0 + distance / 8.0),
                at if at < segment.start => 0.25 + 0.2 / (1.0 + distance / 40.0),
                _ => 0.2,
            };
            weights.entry(&token.term).and_modify(|old| *old = old.max(weight)).or_insert(weight);
        }
        weights
    }

    /// Whether a count of things comes before this place in its segment, as in "two of them are late".
    pub fn is_counted(&self, place: &Range<usize>) -> bool {
        let before = self.segment_at(place.start).start..place.start;
        self.quantities
            .iter()
            .any(|it| before.contains(&it.span.start) && it.number().is_some_and(|it| it.amount < 1000.0))
    }

    /// The word that a number counts.
    pub fn noun_after(&self, quantity: &Quantity) -> Option<&str> {
        let next = self
            .tokens
            .iter()
            .find(|token| token.span.start >= quantity.span.end && token.kind != text::Kind::Compound)?;
        let gap = &self.text[quantity.span.end..next.span.start];
        (gap.len() <= 4 && !gap.contains([',', ';', '，', '；']) && quantity.number().is_some()).then_some(&next.term)
    }

    /// What is said of the things counted: "passed" in "3 tests have passed".
    pub fn predicate_after(&self, quantity: &Quantity) -> Option<&str> {
        let segment = self.segment_at(quantity.span.start);
        let mut following = self.content().filter(|token| (quantity.span.end..segment.end).contains(&token.span.start));
        self.noun_after(quantity).and(following.nth(1)).map(|token| &*token.term)
    }

    /// The passages that share most with it, best first.
    pub fn relevant(&self, corpus: &Corpus) -> Vec<usize> {
        let own: std::collections::BTreeSet<&str> = self.tokens.iter().map(|token| &*token.term).collect();
        let mut scores = vec![0.0; corpus.passages.len()];
        for term in &own {
            let rarity = corpus.rarity(term);
            corpus.with_term(term).iter().for_each(|passage| scores[*passage] += rarity);
        }
        for (score, passage) in scores.iter_mut().zip(&corpus.passages) {
            let around = own
                .iter()
                .filter(|term| !passage.terms.contains(**term) && passage.setting.terms.contains(**term))
                .count();
            let carried = self.context.iter().filter(|term| passage.terms.contains(*term)).count().min(3);
            *score += 0.5 * around as f64 + 0.1 * carried as f64 - 0.002 * passage.sequence.len() as f64;
        }
        let mut order: Vec<usize> = (0..scores.len())
            .filter(|index| matches!(corpus.passages[*index].form, Form::Record | Form::Sentence))
            .collect();
        let best_first = |one: &usize, other: &usize| scores[*other].total_cmp(&scores[*one]).then(one.cmp(other));
        if order.len() > MAX_RELEVANT {
            order.select_nth_unstable_by(MAX_RELEVANT, best_first);
            order.truncate(MAX_RELEVANT);
        }
        order.sort_unstable_by(best_first);
        order
    }
}

pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// A sum that does not depend on the order of a hash map, so that replay decides the same.
pub fn total(weights: &Weights, counts: impl Fn(&str) -> bool) -> f64 {
    weights.iter().filter(|(term, _)| counts(term)).map(|(_, weight)| (weight * 1000.0) as u64).sum::<u64>() as f64
        / 1000.0
}
