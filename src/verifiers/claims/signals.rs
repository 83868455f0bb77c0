//! How far a claim's words are those of the evidence.

use super::claim::Claim;
use super::combiner::Signals;
use super::corpus::{Corpus, Form, Passage};
use super::states::State;
use super::text::{self, Kind, Token, is_kin, is_negated};
use super::{Check, Citation};
use crate::event::evidence::Entailment;
use crate::pattern::re;

pub struct Overlap {
    /// The share of its words that the chosen passages account for.
    pub covered: f64,
    /// Every value and word is accounted for, so no model is needed.
    pub settles: bool,
    pub is_english: bool,
    /// The evidence is in another script, so only values and ids can be compared.
    pub is_foreign: bool,
    pub citations: Vec<Citation>,
    /// It repeats a sentence but for a negation.
    flips_negation: bool,
    signals: Signals,
}

impl Overlap {
    pub fn measure(corpus: &Corpus, claim: &Claim, chosen: &[usize], values: &[State], states: &[State]) -> Self {
        let passages: Vec<&Passage> = chosen.iter().map(|index| &corpus.passages[*index]).collect();
        let words: Vec<&Token> = claim.content().collect();
        let is_confirmed = |offset: usize| {
            states
                .iter()
                .any(|state| state.check.support().is_some() && !state.is_tentative && state.span.contains(&offset))
        };
        let is_in = |passage: &Passage, token: &Token| {
            passage.has(&token.term)
                || token.term.len() >= 5 && passage.terms.iter().any(|term| is_kin(term, &token.term))
        };
        let is_covered =
            |token: &Token| is_confirmed(token.span.start) || passages.iter().any(|passage| is_in(passage, token));
        let is_novel = |token: &Token| !is_covered(token) && corpus.with_term(&token.term).is_empty();
        let share = |of: &[&Token], counts: &dyn Fn(&Token) -> bool| {
            if of.is_empty() { 1.0 } else { of.iter().filter(|token| counts(token)).count() as f64 / of.len() as f64 }
        };
        let in_segment = |segment: &std::ops::Range<usize>| {
            words.iter().copied().filter(|token| segment.contains(&token.span.start)).collect::<Vec<_>>()
        };
        let weakest = claim
            .segments
            .iter()
            .map(in_segment)
            .filter(|words| words.len() > 1)
            .map(|words| share(&words, &is_covered))
            .fold(1.0, f64::min);

        let pairs = words.windows(2).filter(|pair| {
            passages
                .iter()
                .any(|it| it.sequence.windows(2).any(|theirs| theirs[0] == pair[0].term && theirs[1] == pair[1].term))
        });
        let in_order = if words.len() < 2 { 1.0 } else { pairs.count() as f64 / (words.len() - 1) as f64 };
        let is_records = passages.iter().all(|passage| passage.form == Form::Record);
        let is_denial = text::clauses(claim.text).iter().any(|clause| {
            is_negated(&claim.text[clause.clone()])
                && !claim.tokens_in(clause).any(|token| is_confirmed(token.span.start))
        });
        let flips_negation = text::clauses(claim.text).iter().any(|clause| flips(claim, clause, &passages));
        let doubts = values.iter().chain(states).filter(|state| state.is_tentative && state.check.support().is_none());
        let (loose_values, conflicts) = doubts.fold((0.0, 0.0), |(loose, conflicts), state| {
            if values.iter().any(|it| it.span == state.span) {
                (loose + 1.0, conflicts)
            } else {
                (loose, conflicts + 1.0)
            }
        });
        let has_values = values.iter().any(|state| state.check.support().is_some());

        let is_chinese = words.iter().any(|token| token.kind == Kind::Han);
        let is_foreign = is_chinese
            && !passages.iter().any(|passage| passage.terms.iter().any(|term| term.starts_with(text::is_han)));
        let is_anchored = |segment: &std::ops::Range<usize>| {
            values.iter().any(|it| segment.contains(&it.span.start))
                || in_segment(segment).iter().any(|token| token.kind != Kind::Han)
                || in_segment(segment).len() < 2
        };
        let settles_across_scripts = is_foreign
            && has_values
            && !is_denial
            && claim.segments.iter().all(is_anchored)
            && words.iter().all(|token| token.kind == Kind::Han || is_covered(token));
        // In prose the same words may say something else: in another order, under a condition, or denied.
        let is_plain = |passage: &&Passage| {
            passage.form == Form::Record
                && !passage.fields.iter().any(|field| field.terms.len() > 2 && is_negated(&field.text))
                || !is_negated(&passage.text)
                    && !re!(r"(?i)(?-u:\b)(if|may|might|unless|whether|would|could|plan|deni|claim)|\?|如果|可能")
                        .is_match(&passage.text)
        };
        let is_verbatim = passages.iter().any(|passage| {
            passage.text.to_lowercase().trim_end_matches(['.', '。'])
                == claim.text.to_lowercase().trim_end_matches(['.', '。'])
        });
        let citations = citations(corpus, chosen, &words);
        let has_own_support =
            !citations.is_empty() || values.iter().chain(states).any(|state| state.check.support().is_some());
        let covered = share(&words, &is_covered);
        let is_whole = covered == 1.0 && has_own_support && loose_values + conflicts == 0.0 && !is_denial;
        let is_all_confirmed = !words.is_empty() && words.iter().all(|token| is_confirmed(token.span.start));
        let settles = is_verbatim
            || settles_across_scripts
            || is_whole
                && (is_all_confirmed
                    || passages.iter().all(is_plain)
                        && (is_records && (has_values || passages.len() == 1)
                            || in_order >= 0.75 && passages.len() == 1));

        let novel = words.iter().filter(|token| is_novel(token));
        let longest_gap = words.split(|token| is_covered(token)).map(<[_]>::len).max().unwrap_or(0);
        let letters = || claim.text.chars().filter(|letter| text::is_han(*letter));
        let known_letters = letters()
            .filter(|letter| {
                passages
                    .iter()
                    .any(|it| it.text.contains(*letter) || it.terms.iter().any(|term| term.contains(*letter)))
            })
            .count();
        let signals = vec![
            ("bias", 1.0),
            ("covered", covered),
            ("covered_by_best", passages.first().map_or(0.0, |best| share(&words, &|token| is_in(best, token)))),
            ("covered_anywhere", share(&words, &|token| !is_novel(token))),
            ("weakest_segment", weakest),
            ("in_order", in_order),
            ("novel_words", (novel.clone().count() as f64).sqrt()),
            (
                "novel_names",
                (novel.filter(|token| token.kind == Kind::Name || is_chinese && token.kind == Kind::Word).count()
                    as f64)
                    .sqrt(),
            ),
            ("longest_gap", (longest_gap as f64).sqrt()),
            (
                "known_characters",
                if is_chinese { known_letters as f64 / letters().count().max(1) as f64 } else { covered },
            ),
            ("length", (1.0 + words.len() as f64).ln()),
            ("loose_values", loose_values),
            ("conflicts", conflicts),
            ("has_values", has_values.into()),
            ("derived_values", values.iter().any(|state| matches!(state.check, Check::Follows(_))).into()),
            ("confirmed_states", states.iter().any(|state| state.check.support().is_some()).into()),
            ("records", is_records.into()),
            ("denial", is_denial.into()),
            ("flips_negation", flips_negation.into()),
        ];
        let is_english = claim.text.chars().filter(|letter| letter.is_alphabetic() && !letter.is_ascii()).count() * 10
            < claim.text.len()
            && !is_chinese;
        Self { covered, settles, is_english, is_foreign, citations, flips_negation, signals }
    }

    /// A flipped negation is a contradiction unless the model reads it otherwise.
    pub fn is_denied(&self, scores: &[Entailment]) -> bool {
        self.flips_negation
            && scores.iter().all(|score| score.entails < 5000)
            && scores.first().is_none_or(|score| score.contradicts >= 5000)
    }

    pub fn signals(&self, scores: &[Entailment], among: usize) -> Signals {
        let mut signals = self.signals.clone();
        let log_odds = |share: u16| ((f64::from(share) + 5.0) / (10_005.0 - f64::from(share))).ln() / 4.0;
        // Every fact of an answer must pass, so among many the bar for each is set by what long answers need.
        let company = (among.clamp(1, 12) as f64).ln();
        signals.push(("company", company));
        if let (Some(entails), Some(contradicts)) =
            (scores.iter().map(|it| it.entails).max(), scores.iter().map(|it| it.contradicts).min())
        {
            let value =
                |name: &str| self.signals.iter().find(|(known, _)| *known == name).map_or(0.0, |(_, value)| *value);
            signals.extend([
                ("entails", log_odds(entails)),
                ("contradicts", log_odds(contradicts)),
                ("entails_in_company", log_odds(entails) * company),
                ("entails_with_values", log_odds(entails) * value("has_values")),
                ("covered_in_company", self.covered * company),
                ("novel_words_in_company", value("novel_words") * company),
                ("records_in_company", value("records") * company),
            ]);
        }
        signals
    }
}

/// The claim says that something has happened, and the evidence has its words only under "if" or "will".
pub fn is_only_supposed(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> bool {
    let supposes = |text: &str| {
        re!(r"(?i)^\W*(if|unless|once)(?-u:\b)|(?-u:\b)(whether|will|would|going to|scheduled to|expected to)(?-u:\b)")
            .is_match(text)
    };
    let is_past = re!(r"(?i)(?-u:\b)(was|were|has|have|had)( been| already)* ([a-z]+ed|sent|paid|done|made)(?-u:\b)")
        .is_match(claim.text);
    if !is_past || supposes(claim.text) {
        return false;
    }
    let has_its_words = |text: &&str| {
        let terms: Vec<String> = text::terms(text).collect();
        claim.content().all(|token| terms.contains(&token.term))
    };
    let passages = relevant.iter().take(8).map(|index| &corpus.passages[*index]);
    let saying: Vec<&str> = passages.flat_map(|it| it.text.split([',', ';'])).filter(has_its_words).collect();
    !saying.is_empty() && saying.into_iter().all(supposes)
}

/// Whether a clause says what a sentence of the evidence says, with one of the two negated.
fn flips(claim: &Claim, clause: &std::ops::Range<usize>, passages: &[&Passage]) -> bool {
    let is_negator = |token: &&Token| token.kind == Kind::Han && is_negated(&format!("{}好", token.term));
    let words: Vec<&Token> =
        claim.content().filter(|token| clause.contains(&token.span.start) && !is_negator(token)).collect();
    let theirs = passages
        .iter()
        .filter(|passage| passage.form == Form::Sentence)
        .flat_map(|it| text::clauses(&it.text).into_iter().map(|clause| &it.text[clause]));
    let shared = |text: &str| {
        let terms: Vec<String> = text::terms(text).collect();
        words.iter().filter(|token| terms.contains(&token.term)).count()
    };
    let ours = is_negated(&claim.text[clause.clone()]);
    let best = theirs.map(|text| (shared(text), is_negated(text) == ours)).max();
    best.is_some_and(|(shared, agrees)| {
        !agrees && shared > 1 && 10 * shared >= if words[0].kind == Kind::Han { 6 } else { 7 } * words.len()
    })
}

/// The fields and sentences that hold the claim's words.
fn citations(corpus: &Corpus, chosen: &[usize], words: &[&Token]) -> Vec<Citation> {
    let is_said = |term: &String| words.iter().any(|token| token.term == *term);
    let of_passage = |index: &usize| {
        let passage = &corpus.passages[*index];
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
    chosen.iter().flat_map(of_passage).collect()
}
