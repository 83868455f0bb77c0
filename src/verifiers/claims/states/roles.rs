//! Words that are all in the evidence, but in another role: reversed, of another field, or denied.

use super::claim::Claim;
use super::corpus::{Content, Corpus, Field, Form};
use super::states::{State, certain};
use super::text::{self, Token, is_negated};
use super::{Check, Citation};
use crate::pattern::re;

pub fn check(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> impl Iterator<Item = State> {
    [
        reversed_direction(corpus, claim, relevant),
        name_of_another_field(corpus, claim, relevant),
        said_to_be_absent(corpus, claim),
    ]
    .into_iter()
    .flatten()
}

/// "From Paris to Rome", where the record goes from Rome to Paris and none goes the other way.
fn reversed_direction(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let found = re!(r"(?i)(?-u:\b)from (.{1,40}?) to (.{1,40})").captures(claim.text)?;
    let names = |part: usize, field: &Field| {
        !field.terms.is_empty() && text::terms(&found[part]).take(field.terms.len()).eq(field.terms.iter().cloned())
    };
    let ends = |index: &usize| {
        let fields = &corpus.passages[*index].fields;
        let start = fields.iter().position(|it| {
            re!(r"(?i)^(from|origin|source|src|sender|departure)").is_match(&it.key) && it.content == Content::Text
        })?;
        let end = fields.iter().find(|it| {
            re!(r"(?i)^(to($|_)|dest|dst|target|recipient|arrival)").is_match(&it.key) && it.content == Content::Text
        })?;
        Some((Citation { passage: *index, field: Some(start) }, &fields[start], end))
    };
    let (cite, ..) = relevant.iter().filter_map(ends).find(|(_, start, end)| names(2, start) && names(1, end))?;
    let goes_that_way_too = relevant.iter().filter_map(ends).any(|(_, start, end)| names(1, start) && names(2, end));
    (!goes_that_way_too).then(|| certain(found.get_match().range(), Check::Contradicted(cite)))
}

/// "The pilot is Ines Valdora", where she is the record's engineer.
fn name_of_another_field(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<State> {
    let is_said = |term: &String| claim.tokens.iter().any(|token| token.term == *term);
    let is_a_name = |field: &&Field| {
        field.content == Content::Text && re!(r"^\p{Lu}[\p{L}'’-]+( \p{Lu}[\p{L}'’-]+){1,2}$").is_match(&field.text)
    };
    let index = *relevant.first().filter(|_| !is_negated(claim.text))?;
    let fields = &corpus.passages[index].fields;
    let is_asked_for =
        |field: &&Field| field.key_terms.len() == 1 && is_said(&field.key_terms[0]) && !field.terms.iter().any(is_said);
    let asked = fields.iter().filter(is_a_name).find(is_asked_for)?;
    let given =
        fields.iter().filter(is_a_name).find(|it| it.terms.iter().all(is_said) && !it.key_terms.iter().any(is_said))?;
    let is_equated =
        claim.content().all(|token| given.terms.contains(&token.term) || asked.key_terms.contains(&token.term))
            && re!(r" (is|was) ").is_match(claim.text);
    let cite = Citation { passage: index, field: fields.iter().position(|field| field.key == asked.key) };
    is_equated.then(|| certain(0..claim.text.len(), Check::Contradicted(cite)))
}

/// "It has a leak", where the only mention is "No leak."
fn said_to_be_absent(corpus: &Corpus, claim: &Claim) -> Option<State> {
    if is_negated(claim.text) || re!(r"(?i)free|without|absen|zero|lack|clear|check|test|rul").is_match(claim.text) {
        return None;
    }
    let denial = |token: &Token| {
        let [index] = corpus.with_term(&token.term) else { return None };
        let passage = Some(&corpus.passages[*index]).filter(|passage| passage.form == Form::Sentence)?;
        let mut absent = re!(r"(?i)(?:^|[,;] |has |had |and |with )no ([a-z]+)(?:[.,;]|$| (?:was |were )?(?:found|seen|present|reported|detected))").captures_iter(&passage.text);
        absent
            .any(|found| text::term(&found[1]) == token.term)
            .then(|| certain(token.span.clone(), Check::Contradicted(Citation { passage: *index, field: None })))
    };
    claim.content().find_map(denial)
}
