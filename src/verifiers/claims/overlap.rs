//! How far a claim's words are those of the evidence, and whether that alone settles it.

use super::claim::{Claim, overlap};
use super::corpus::{Content, Corpus, Field, Form, Passage};
use super::states::State;
use super::text::{self, Kind, Token, is_kin, is_negated};
use super::{Check, Citation, rows, wording};
use crate::pattern::re;
use std::ops::Range;

pub struct Overlap<'a> {
    pub corpus: &'a Corpus,
    pub claim: &'a Claim<'a>,
    chosen: &'a [usize],
    pub passages: Vec<&'a Passage>,
    /// The words that the evidence has to account for.
    pub words: Vec<&'a Token>,
    pub values: &'a [State],
    pub states: &'a [State],
}

pub fn is_in(passage: &Passage, token: &Token) -> bool {
    passage.has(&token.term) || token.term.len() >= 5 && passage.terms.iter().any(|term| is_kin(term, &token.term))
}

/// 1 if there are no words.
pub fn share(words: &[&Token], counts: impl Fn(&Token) -> bool) -> f64 {
    if words.is_empty() { 1.0 } else { words.iter().filter(|token| counts(token)).count() as f64 / words.len() as f64 }
}

impl<'a> Overlap<'a> {
    pub fn measure(
        corpus: &'a Corpus,
        claim: &'a Claim<'a>,
        chosen: &'a [usize],
        values: &'a [State],
        states: &'a [State],
    ) -> Self {
        let passages = chosen.iter().map(|index| &corpus.passages[*index]).collect();
        Self { corpus, claim, chosen, passages, words: claim.content().collect(), values, states }
    }

    fn is_confirmed(&self, offset: usize) -> bool {
        self.states
            .iter()
            .any(|state| state.check.support().is_some() && !state.is_tentative && state.span.contains(&offset))
    }

    pub fn is_covered(&self, token: &Token) -> bool {
        self.is_confirmed(token.span.start) || self.passages.iter().any(|passage| is_in(passage, token))
    }

    /// The share of its words that the chosen passages account for.
    pub fn covered(&self) -> f64 {
        share(&self.words, |token| self.is_covered(token))
    }

    pub fn words_in(&self, range: &Range<usize>) -> Vec<&'a Token> {
        self.words.iter().copied().filter(|token| range.contains(&token.span.start)).collect()
    }

    /// The share of its pairs of words that also follow each other in a passage.
    pub fn in_order(&self) -> f64 {
        let follow = |pair: &&[&Token]| {
            self.passages
                .iter()
                .any(|it| it.sequence.windows(2).any(|theirs| theirs[0] == pair[0].term && theirs[1] == pair[1].term))
        };
        if self.words.len() < 2 {
            1.0
        } else {
            self.words.windows(2).filter(follow).count() as f64 / (self.words.len() - 1) as f64
        }
    }

    pub fn is_of_records(&self) -> bool {
        self.passages.iter().all(|passage| passage.form == Form::Record)
    }

    pub fn has_values(&self) -> bool {
        self.values.iter().any(|state| state.check.support().is_some())
    }

    /// It denies something, and no check has borne that out.
    pub fn is_denial(&self) -> bool {
        self.claim.clauses.iter().any(|clause| {
            is_negated(&self.claim.text[clause.clone()])
                && !self.claim.tokens_in(clause).any(|token| self.is_confirmed(token.span.start))
        })
    }

    /// It repeats a sentence but for a negation.
    pub fn flips_negation(&self) -> bool {
        self.claim.clauses.iter().any(|clause| wording::flips(self.claim, clause, &self.passages))
    }

    /// How many of its words of logic neither a check nor the passages' own wording bears out.
    pub fn open_logic(&self) -> usize {
        let is_open = |span: &Range<usize>| {
            let (word, segment) = (self.claim.text[span.clone()].to_lowercase(), self.claim.segment_at(span.start));
            let leads_to_a_value = self.values.iter().any(|it| (span.end..=span.end + 5).contains(&it.span.start));
            let is_ranked =
                self.states.iter().any(|it| matches!(it.check, Check::Follows(_)) && overlap(&it.span, &segment));
            let is_theirs = self.passages.iter().any(|it| {
                it.text.to_lowercase().contains(&word)
                    || it
                        .fields
                        .iter()
                        .any(|field| format!("{} {}", field.key, field.text).to_lowercase().contains(&word))
            });
            !(leads_to_a_value && !matches!(&*word, "only" | "all")
                || is_ranked
                || is_theirs
                || self.is_confirmed(span.start))
        };
        wording::logic(self.claim.text).filter(is_open).count()
    }

    pub fn is_chinese(&self) -> bool {
        self.words.iter().any(|token| token.kind == Kind::Han)
    }

    /// The evidence is in another script, so only values and ids can be compared.
    pub fn is_foreign(&self) -> bool {
        self.is_chinese()
            && !self.passages.iter().any(|passage| passage.terms.iter().any(|term| term.starts_with(text::is_han)))
    }

    /// How many fields the claim names without giving their value, as "written" in "written by the editor".
    pub fn unanswered_keys(&self) -> usize {
        let fields = || {
            self.chosen.iter().flat_map(|index| {
                self.corpus.passages[*index].fields.iter().enumerate().map(move |(at, field)| (*index, at, field))
            })
        };
        let is_answered = |&(index, at, field): &(usize, usize, &Field)| {
            let cites_it = |state: &State| {
                state.check.support().is_some_and(|it| it.passage == index && it.field.is_none_or(|field| field == at))
            };
            let is_new = |token: &&Token| {
                let passage = &self.corpus.passages[index];
                Some(at) == passage.name
                    || !passage.name.is_some_and(|name| passage.fields[name].terms.contains(&token.term))
            };
            self.values.iter().chain(self.states).any(cites_it)
                || matches!(field.content, Content::Text | Content::List(_))
                    && self.claim.tokens.iter().filter(is_new).any(|token| field.terms.contains(&token.term))
        };
        let is_unanswered = |token: &&&Token| {
            let mut keyed =
                fields().filter(|(.., field)| field.key_terms.iter().any(|key| is_kin(key, &token.term))).peekable();
            keyed.peek().is_some()
                && !keyed.any(|field| is_answered(&field))
                && !self.is_confirmed(token.span.start)
                && !fields().any(|(.., field)| field.terms.contains(&token.term))
                && !self.passages.iter().any(|it| {
                    it.setting.terms.contains(&token.term)
                        || it.form == Form::Sentence && it.terms.contains(&token.term)
                })
        };
        self.words.iter().filter(is_unanswered).count()
    }

    /// Whether it speaks of someone or something that a record mentions, in place of what the record is about.
    fn has_another_subject(&self) -> bool {
        let opens_with =
            |field: &Field| self.words.first().is_some_and(|first| field.terms.first() == Some(&first.term));
        self.passages.iter().any(|passage| {
            let is_key_said = |field: &Field| {
                field.key_terms.iter().any(|key| self.claim.tokens.iter().any(|it| is_kin(key, &it.term)))
            };
            let stands_in = |(at, field): (usize, &Field)| {
                Some(at) != passage.name
                    && field.text.starts_with(char::is_uppercase)
                    && opens_with(field)
                    && !is_key_said(field)
            };
            passage.name.is_some_and(|name| re!("(?i)^(name|title)$").is_match(&passage.fields[name].key))
                && !rows::is_named(passage, self.claim, &self.claim.whole())
                && passage.fields.iter().enumerate().any(stands_in)
        })
    }

    /// Every value and word is accounted for, so no model is needed.
    pub fn settles(&self) -> bool {
        let (claim, passages) = (self.claim, &self.passages);
        let bare = |text: &str| text.to_lowercase().trim_end_matches(['.', '。']).to_owned();
        if passages.iter().any(|passage| bare(&passage.text) == bare(claim.text)) {
            return true;
        }
        let all = || self.values.iter().chain(self.states);
        let is_in_doubt = |state: &State| {
            state.is_tentative && state.check.support().is_none() || matches!(state.check, Check::Likely(_))
        };
        if self.is_denial() || all().any(is_in_doubt) {
            return false;
        }
        if self.is_foreign() {
            let is_anchored = |segment: &Range<usize>| {
                let words = self.words_in(segment);
                self.values.iter().any(|it| segment.contains(&it.span.start))
                    || words.iter().any(|token| token.kind != Kind::Han)
                    || words.len() < 2
            };
            return self.has_values()
                && claim.segments.iter().all(is_anchored)
                && self.words.iter().all(|token| token.kind == Kind::Han || self.is_covered(token));
        }
        let has_support = !self.citations().is_empty() || all().any(|state| state.check.support().is_some());
        if !has_support || self.covered() < 1.0 || self.open_logic() > 0 {
            return false;
        }
        // In prose the same words may say something else: in another order, under a condition, or denied.
        let is_plain = |passage: &&Passage| {
            let is_hedged = || {
                re!(r"(?i)(?-u:\b)(if|may|might|unless|whether|would|could|plan|deni|claim)|\?|如果|可能")
                    .is_match(&passage.text)
            };
            let denies_its_words = |field: &Field| {
                field.terms.len() > 1
                    && is_negated(&field.text)
                    && self.words.iter().any(|token| field.terms.contains(&token.term))
            };
            match passage.form {
                Form::Record => !passage.fields.iter().any(denies_its_words),
                _ => !is_negated(&passage.text) && !is_hedged(),
            }
        };
        let is_of_fields =
            || self.is_of_records() && (self.has_values() || passages.len() == 1) && !self.has_another_subject();
        !self.words.is_empty() && self.words.iter().all(|token| self.is_confirmed(token.span.start))
            || passages.iter().all(is_plain)
                && self.unanswered_keys() == 0
                && (is_of_fields() || self.in_order() >= 0.75 && passages.len() == 1 && !self.is_of_records())
    }

    /// The fields and sentences that hold the claim's words.
    pub fn citations(&self) -> Vec<Citation> {
        let is_said = |term: &String| self.words.iter().any(|token| token.term == *term);
        let of_passage = |(index, passage): (&usize, &&Passage)| {
            let fields = passage
                .fields
                .iter()
                .enumerate()
                .filter(|(_, field)| field.terms.iter().any(is_said))
                .map(|(at, _)| Some(at))
                .take(4);
            let whole = (passage.form == Form::Sentence && passage.sequence.iter().any(is_said)).then_some(None);
            fields.chain(whole).map(|field| Citation { passage: *index, field }).collect::<Vec<_>>()
        };
        self.chosen.iter().zip(&self.passages).flat_map(of_passage).collect()
    }
}
