//! What the combiner weighs for a claim that value checks leave open.

use super::combiner::Signals;
use super::corpus::{Corpus, Form};
use super::overlap::{Overlap, is_in, share};
use super::states::State;
use super::text::{self, Kind, Token};
use super::{Check, wording};
use crate::event::evidence::{Entailment, is_english};
use crate::pattern::re;

pub fn of(overlap: &Overlap, scores: &[Entailment]) -> Signals {
    let Overlap { corpus, claim, passages, words, values, states, .. } = overlap;
    let is_novel = |token: &Token| !overlap.is_covered(token) && corpus.with_term(&token.term).is_empty();
    let is_opinion = claim.tokens.iter().any(wording::is_opinion) && is_english(claim.text) && has_voices(corpus);
    let novel = words.iter().filter(|token| is_novel(token) && !(is_opinion && wording::is_opinion(token)));
    let is_a_name = |token: &&&Token| token.kind == Kind::Name || overlap.is_chinese() && token.kind == Kind::Word;
    let segments = claim.segments.iter().map(|segment| overlap.words_in(segment)).filter(|words| words.len() > 1);
    let weakest = segments.map(|words| share(&words, |token| overlap.is_covered(token))).fold(1.0, f64::min);
    let longest_gap = words.split(|token| overlap.is_covered(token)).map(<[_]>::len).max().unwrap_or(0);
    let doubts =
        |states: &[State]| states.iter().filter(|it| it.is_tentative && it.check.support().is_none()).count() as f64;
    let root = |count: usize| (count as f64).sqrt();
    let mut signals = vec![
        ("bias", 1.0),
        ("covered", overlap.covered()),
        ("covered_by_best", passages.first().map_or(0.0, |best| share(words, |token| is_in(best, token)))),
        ("covered_anywhere", share(words, |token| !is_novel(token))),
        ("weakest_segment", weakest),
        ("in_order", overlap.in_order()),
        ("novel_words", root(novel.clone().count())),
        ("novel_names", root(novel.filter(is_a_name).count())),
        ("uncovered_names", root(words.iter().filter(is_a_name).filter(|it| !overlap.is_covered(it)).count())),
        ("longest_gap", root(longest_gap)),
        ("known_characters", known_characters(overlap)),
        ("length", (1.0 + words.len() as f64).ln()),
        ("loose_values", doubts(values)),
        ("conflicts", doubts(states)),
        ("has_values", overlap.has_values().into()),
        ("derived_values", values.iter().any(|it| matches!(it.check, Check::Follows(_) | Check::Likely(_))).into()),
        ("confirmed_states", states.iter().any(|state| state.check.support().is_some()).into()),
        ("records", overlap.is_of_records().into()),
        ("denial", overlap.is_denial().into()),
        ("flips_negation", overlap.flips_negation().into()),
        ("open_logic", root(overlap.open_logic())),
        ("unanswered_keys", root(overlap.unanswered_keys())),
        ("opinion", is_opinion.into()),
    ];
    let log_odds = |share: u16| ((f64::from(share) + 5.0) / (10_005.0 - f64::from(share))).ln() / 4.0;
    if let Some((close, wide)) = scores.first().zip(scores.last()) {
        let (entails, contradicts) =
            (log_odds(close.entails.max(wide.entails)), log_odds(close.contradicts.min(wide.contradicts)));
        // The model reads a summary of views poorly; of a plain statement, its firm "no" weighs extra.
        let (of_opinion, of_fact) = (f64::from(is_opinion), f64::from(!is_opinion));
        signals.extend([
            ("entails", entails),
            ("entails_an_opinion", entails * of_opinion),
            ("doubted", (-1.0 - entails).max(0.0) * of_fact),
            ("refuted", contradicts.max(0.0) * of_fact),
            ("entails_closely", log_odds(close.entails)),
            ("contradicts", contradicts),
            ("english", (is_english(claim.text) && passages.iter().all(|it| is_english(&it.text))).into()),
        ]);
    }
    signals
}

/// The evidence holds people's own accounts, such as reviews.
fn has_voices(corpus: &Corpus) -> bool {
    let sentences = corpus.passages.iter().take(200).filter(|passage| passage.form == Form::Sentence);
    sentences.filter(|it| re!(r"(?-u:\b)(I|[Ww]e|[Mm]y)(?-u:\b)|!").is_match(&it.text)).nth(2).is_some()
}

/// For Chinese, where pairs of characters miss a reworded phrase: the share of single ones that the passages have.
pub fn known_characters(overlap: &Overlap) -> f64 {
    let letters = || overlap.claim.text.chars().filter(|letter| text::is_han(*letter));
    let is_known = |letter: &char| {
        overlap
            .passages
            .iter()
            .any(|it| it.text.contains(*letter) || it.terms.iter().any(|term| term.contains(*letter)))
    };
    if overlap.is_chinese() {
        letters().filter(is_known).count() as f64 / letters().count().max(1) as f64
    } else {
        overlap.covered()
    }
}
