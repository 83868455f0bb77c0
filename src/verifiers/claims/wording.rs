//! Turns of phrase that change what the same words claim: conditions, denials, logic and opinion.

use super::claim::Claim;
use super::corpus::{Corpus, Form, Passage};
use super::text::{self, Kind, Token, is_negated};
use crate::pattern::re;
use std::ops::Range;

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

/// The claim names a cause, and the evidence is only records that give none.
pub fn invents_a_cause(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> bool {
    let may_give_one = |passage: &Passage| {
        let is_a_cause =
            re!(r"(?i)reason|cause|error|message|descri|note|detail|comment|why|due|fail|died|death|event|alert");
        passage.form != Form::Record
            || passage.fields.iter().any(|it| is_a_cause.is_match(&it.key) || it.text.split(' ').count() > 3)
    };
    re!(r"(?i)because of|caused by|(?:ed|ing|down|late) due to").is_match(claim.text)
        && !relevant.iter().any(|index| may_give_one(&corpus.passages[*index]))
        && corpus.passages.iter().all(|passage| passage.form != Form::Failure)
}

/// Whether a clause says what a sentence of the evidence says, with one of the two negated.
pub fn flips(claim: &Claim, clause: &Range<usize>, passages: &[&Passage]) -> bool {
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

/// Words that compare, order, restrict or explain. Having a claim's other words does not show them.
pub fn logic(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = re!(concat!(
        r"(?i)(?-u:\b)(?:only|all|every|both|none|same|most|least|than|before|after|because|due to|caused|itself|own|several|multiple",
        r"|first|last|never|always|will|within|[a-z]{3,}est)(?-u:\b)|都|均|全部|只|最|比|因为|由于",
    ));
    words.find_iter(text).map(|found| found.range())
}

/// It reports or gives a view, which only a reading of many voices could bear out.
pub fn is_opinion(token: &Token) -> bool {
    static WORDS: std::sync::LazyLock<foldhash::HashSet<String>> =
        std::sync::LazyLock::new(|| text::lexicon("opinion").flat_map(text::terms).collect());
    WORDS.contains(&token.term)
}
