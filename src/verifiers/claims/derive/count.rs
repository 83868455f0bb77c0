//! How many rows or list items there are.

use super::holds;
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::corpus::{Content, Corpus, Datum, Field, Form, Passage, Table};
use crate::verifiers::claims::quantity::{Bound, Quantity};
use crate::verifiers::claims::text::{Kind, Token, is_kin, term};
use crate::verifiers::claims::units::{self, DAY, Dimension};
use crate::verifiers::claims::{Check, Citation, rows};
use std::collections::BTreeSet;

/// The words just after the number, one of which says what is counted.
fn nouns<'c>(claim: &'c Claim, quantity: &Quantity) -> Vec<&'c Token> {
    let after = quantity.span.end..claim.segment_at(quantity.span.start).end;
    claim.tokens.iter().filter(|token| after.contains(&token.span.start)).take(3).collect()
}

pub fn of_rows(corpus: &Corpus, claim: &Claim, quantity: &Quantity, table: &Table) -> Option<Check> {
    let nouns = nouns(claim, quantity);
    let first = &corpus.passages[*table.rows.first().filter(|_| table.is_list)?];
    let scope = rows::scope_of(claim, &quantity.span);
    let rows = rows::selected(corpus, claim, table, &scope);
    let cite = Citation { passage: *rows.first().unwrap_or(&table.rows[0]), field: None };
    let is_of_all = re!(r"(?i)( of|(?-u:\b)all|(?-u:\b)the|these|这)( (the|your|our|their|its|these|all))? *$")
        .is_match(&claim.text[..quantity.span.start]);
    let is_right =
        holds(quantity, rows.len() as f64, None) || is_of_all && holds(quantity, table.rows.len() as f64, None);
    let is_its_own_number = |datum: &&Datum| {
        datum.field == Some(0)
            && !first.fields[0].key.ends_with('s')
            && table.terms.contains(&term(&first.fields[0].key))
    };
    // "12 seats" is a field's value where the rows have a number of seats.
    let is_a_measure = nouns.first().is_some_and(|noun| {
        let mut numbers = first
            .data
            .iter()
            .filter(|datum| datum.number().is_some() && datum.field != first.name && !is_its_own_number(datum));
        numbers.any(|datum| datum.label.iter().any(|label| is_kin(label, &noun.term)))
    });
    let is_the_rows = |token: &&Token| table.terms.iter().any(|term| is_kin(term, &token.term));
    let names_the_rows = nouns.iter().any(is_the_rows) && !is_a_measure;
    let is_about_them = names_the_rows
        || !is_a_measure
            && (quantity.number()?.is_spelt
                || rows.len() < table.rows.len() && rows.len() > 1
                || nouns.iter().any(|noun| first.has(&noun.term)));
    if is_right && is_about_them {
        return Some(Check::Follows(cite));
    }
    // "Two unpaid invoices" may count a part of the rows that no field's value picks out.
    let is_unknown = |token: &&Token| {
        token.kind == Kind::Word
            && !is_the_rows(token)
            && !first.has(&token.term)
            && corpus.with_term(&token.term).is_empty()
    };
    let is_narrowed = nouns.iter().take_while(|noun| !is_the_rows(noun)).any(is_unknown)
        || claim.tokens_in(&scope).filter(|token| token.span.start > quantity.span.start).any(|it| is_unknown(&it));
    let may_be_a_part = is_narrowed && quantity.number()?.amount < rows.len() as f64 && rows.len() == table.rows.len();
    let is_a_search = first.fields.iter().any(|field| field.key == "snippet" || field.key == "url");
    // "PR 2287 has reviews" counts nothing.
    let may_be_an_id = quantity.number()?.amount > (10 * table.rows.len()).max(100) as f64;
    (names_the_rows && !may_be_a_part && !is_a_search && !may_be_an_id).then_some(Check::Contradicted(cite))
}

/// "Over the three days", where the rows are three dates.
pub fn of_periods(corpus: &Corpus, quantity: &Quantity, table: &Table) -> Option<Check> {
    let unit = quantity.number()?.unit.filter(|unit| unit.dimension == Dimension::Time)?;
    let is_the_unit =
        |field: &Field| units::named(&field.key) == Some(unit) || field.key == "date" && unit.factor == DAY;
    let rows = table.rows.iter().map(|row| corpus.passages[*row].fields.iter().find(|field| is_the_unit(field)));
    let periods: BTreeSet<&str> = rows.map(|field| Some(&*field?.text)).collect::<Option<_>>()?;
    // "Over the three days" is read as a bound, but means just three.
    (periods.len() > 1 && quantity.bound != Bound::Above && quantity.number()?.amount == periods.len() as f64)
        .then(|| Check::Follows(Citation { passage: table.rows[0], field: None }))
}

/// The length of a list of plain values, or of one that is empty.
pub fn in_field(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let (nouns, weights) = (nouns(claim, quantity), claim.weights(&quantity.span));
    let mut found = Vec::new();
    for passage in relevant.iter().copied().take(5).filter(|_| quantity.number().is_some_and(|it| it.amount < 100.0)) {
        for (index, field) in corpus.passages[passage].fields.iter().enumerate() {
            let Content::List(length) = field.content else { continue };
            let is_key = |term: &str| field.key_terms.iter().any(|key| is_kin(key, term));
            let is_near = weights.iter().any(|(term, weight)| *weight >= 0.8 && is_key(term));
            if !is_near || field.text.starts_with(|first: char| first.is_ascii_digit()) {
                continue;
            }
            let cite = Citation { passage, field: Some(index) };
            let length = if length == 1 { field.text.split(", ").count() } else { length };
            if holds(quantity, length as f64, None) {
                return Some(Check::Follows(cite));
            }
            found.extend(nouns.iter().any(|noun| is_key(&noun.term)).then_some(Check::Contradicted(cite)));
        }
    }
    let is_empty = |passage: &Passage| {
        passage.form == Form::Nothing && claim.noun_after(quantity).is_some_and(|noun| passage.terms.contains(noun))
    };
    found.first().copied().or_else(|| {
        let cite = Citation { passage: corpus.passages.iter().position(is_empty)?, field: None };
        Some(if holds(quantity, 0.0, None) { Check::Follows(cite) } else { Check::Contradicted(cite) })
    })
}
