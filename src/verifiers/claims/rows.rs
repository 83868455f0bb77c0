//! Which rows of a table a claim speaks of.

use super::claim::Claim;
use super::corpus::{Content, Corpus, Field, Passage, Table};
use super::text;
use crate::pattern::re;
use crate::verifiers::words::has_identifier;
use std::collections::BTreeSet;
use std::ops::Range;

/// Whether this stretch of the claim gives the record's name.
pub fn is_named(passage: &Passage, claim: &Claim, range: &Range<usize>) -> bool {
    passage.name.is_some_and(|name| says(claim, range, &passage.fields[name]))
}

/// Whether this stretch of the claim gives the field's whole value.
pub fn says(claim: &Claim, range: &Range<usize>, field: &Field) -> bool {
    if !field.terms.iter().all(|term| claim.tokens_in(range).any(|token| token.term == *term)) {
        return false;
    }
    if field.text.contains(|letter: char| letter.is_ascii_digit()) && field.text.is_ascii() {
        let words = &claim.text[range.clone()];
        // Chinese puts no space around an id.
        let spaced: String = words.chars().map(|letter| if letter.is_ascii() { letter } else { ' ' }).collect();
        return has_identifier(&spaced.to_lowercase(), &field.text.to_lowercase());
    }
    !field.terms.is_empty()
}

/// The rows that the claim names, or that its opening "It" stands for.
pub fn named(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Vec<usize> {
    let rows = || relevant.iter().copied().filter(|index| corpus.siblings(*index).len() > 1);
    let here: Vec<usize> = rows().filter(|row| is_named(&corpus.passages[*row], claim, &claim.whole())).collect();
    // Chinese leaves the pronoun out.
    if !here.is_empty() || !claim.leans_back() && !claim.text.contains(text::is_han) {
        return here;
    }
    rows().filter(|row| is_carried(&corpus.passages[*row], claim)).collect()
}

/// Whether the sentence before gave the record's name.
pub fn is_carried(passage: &Passage, claim: &Claim) -> bool {
    passage.name.is_some_and(|name| text::terms(&passage.fields[name].text).all(|term| claim.context.contains(&term)))
}

/// A row of a table in which the claim names only others.
pub fn is_bystander(corpus: &Corpus, named: &[usize], index: usize) -> bool {
    !named.contains(&index) && named.iter().any(|row| corpus.passages[*row].table == corpus.passages[index].table)
}

/// Whether the words in `range` give this field's value, or its flag as it is set.
pub fn picks(claim: &Claim, range: &Range<usize>, field: &Field) -> bool {
    let is_said = |term: &String| claim.tokens_in(range).any(|it| it.kind != text::Kind::Digits && it.term == *term);
    match field.content {
        Content::Flag(flag) => {
            field.key_terms.last().is_some_and(is_said) && flag != text::is_negated(&claim.text[range.clone()])
        }
        _ if field.text.starts_with(char::is_alphabetic) && field.text.contains(|it: char| it.is_ascii_digit()) => {
            says(claim, range, field)
        }
        _ => !field.terms.is_empty() && field.terms.iter().all(is_said),
    }
}

/// The rows that the words in `range` pick out: "unpaid", "in Lyon". All of them if they pick none.
pub fn selected(corpus: &Corpus, claim: &Claim, table: &Table, range: &Range<usize>) -> Vec<usize> {
    let picked = |row: &usize| {
        let fields = corpus.passages[*row].fields.iter().filter(|field| picks(claim, range, field));
        fields.map(|field| &*field.key).collect::<Vec<&str>>()
    };
    let picked: Vec<Vec<&str>> = table.rows.iter().map(picked).collect();
    let keys: BTreeSet<&&str> = picked.iter().flatten().collect();
    let has_all = |(_, own): &(&usize, &Vec<&str>)| keys.iter().all(|key| own.contains(key));
    table.rows.iter().zip(&picked).filter(has_all).map(|(row, _)| *row).collect()
}

/// The words that say which rows the value at `place` counts or adds up.
pub fn scope_of(claim: &Claim, place: &Range<usize>) -> Range<usize> {
    let counts = || claim.quantities.iter().filter(|it| it.number().is_some_and(|number| number.unit.is_none()));
    // "One" is not read as a number, being mostly a pronoun.
    if (counts().count() > 1 || claim.text.contains(" and one")) && counts().any(|it| it.span == *place) {
        return claim.segment_at(place.start);
    }
    let clause = claim.clause_at(place.start);
    let after = place.end.min(clause.end);
    clause.start..re!("[:(：]").find(&claim.text[after..clause.end]).map_or(clause.end, |colon| after + colon.start())
}

/// The tables of the passages nearest to the claim, nearest first.
pub fn tables<'c>(corpus: &'c Corpus, relevant: &[usize]) -> Vec<&'c Table> {
    let mut seen = BTreeSet::new();
    let tables = relevant.iter().take(12).filter_map(|index| corpus.passages[*index].table);
    tables.filter(|table| seen.insert(*table)).map(|table| &corpus.tables[table]).collect()
}
