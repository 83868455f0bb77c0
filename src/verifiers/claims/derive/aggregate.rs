//! Sums and means of a column, or of a record's amounts.

use super::{holds, is_beyond_chance};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::is_comparable;
use crate::verifiers::claims::corpus::{Corpus, Table};
use crate::verifiers::claims::quantity::Quantity;
use crate::verifiers::claims::series::{Point, Series};
use crate::verifiers::claims::{Check, Citation, rows};

/// Sums of some of the rows are tried in tables up to this long.
const MAX_ROWS_FOR_PARTS: usize = 10;

pub fn check(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Vec<Check> {
    let mut found = Vec::new();
    for table in rows::tables(corpus, relevant) {
        found.extend(of_table(corpus, claim, quantity, table));
    }
    for index in relevant.iter().take(4) {
        found.extend(
            Series::of_fields(corpus, *index)
                .and_then(|series| of_series(claim, quantity, &series, None, corpus.siblings(*index).len() < 2)),
        );
        found.extend(of_named_fields(corpus, claim, quantity, *index));
    }
    found
}

fn of_table(corpus: &Corpus, claim: &Claim, quantity: &Quantity, table: &Table) -> Vec<Check> {
    let rows = rows::selected(corpus, claim, table, &rows::scope_of(claim, &quantity.span));
    let of_rows = |rows: &[usize]| -> Vec<Check> {
        let columns = Series::columns(corpus, rows);
        let counts = columns.iter().find(|column| matches!(column.label[..], ["quantiti" | "count" | "unit" | "数量"]));
        columns.iter().filter_map(|column| of_series(claim, quantity, column, counts, table.is_list)).collect()
    };
    match rows[..] {
        [_] if !asks_sum(claim.text) && !re!(r"(?i)(?-u:\b)(all|of|averag|mean)|平均").is_match(claim.text) => vec![],
        // One row that the claim names may be a mere aside: "A had 5, and all shops 12".
        [] | [_] => of_rows(&table.rows),
        // "From Friday to Sunday" names two rows and means all.
        _ if re!(r"(?i)from \S+ to | through ").is_match(claim.text) => [of_rows(&rows), of_rows(&table.rows)].concat(),
        _ => of_rows(&rows),
    }
}

fn asks_sum(words: &str) -> bool {
    re!(r"(?i)total|sum(?-u:\b)|combined|together|in all|across|adds? up|c[oa]mes? to|overall|合计|总|共")
        .is_match(words)
}

/// `counts` multiply the amounts, as on an invoice. Only a series that is whole can contradict.
fn of_series(
    claim: &Claim,
    quantity: &Quantity,
    series: &Series,
    counts: Option<&Series>,
    is_whole: bool,
) -> Option<Check> {
    let claimed =
        quantity.number().filter(|_| is_comparable(&quantity.value, &series.value(series.points[0].amount)))?;
    let (cite, sum, here) = (series.points[0].cite, series.sum(), &claim.text[claim.segment_at(quantity.span.start)]);
    let asks_mean = re!(r"(?i)averag|mean|平均").is_match(claim.text);
    let asks_sum = asks_sum(claim.text);
    let weighted = counts
        .filter(|counts| counts.points.len() == series.points.len())
        .map(|counts| series.points.iter().zip(&counts.points).map(|(each, count)| each.amount * count.amount).sum());
    let mut results: Vec<f64> = asks_mean.then_some(sum / series.points.len() as f64).into_iter().collect();
    if !re!(r"(?i)averag|mean|平均").is_match(here) {
        results.extend([sum].into_iter().chain(weighted));
    }
    let is_named = series.fit(&claim.weights(&quantity.span)) >= 0.8 || series.unit.is_some() && claimed.unit.is_some();
    if (asks_sum || asks_mean || quantity.is_exact() && (is_named || sum > 50.0))
        && results.iter().any(|result| holds(quantity, *result, series.unit))
    {
        return Some(Check::Follows(cite));
    }
    let length = series.points.len();
    if length <= MAX_ROWS_FOR_PARTS && quantity.is_exact() && is_beyond_chance(claimed, 1 << length) {
        let part =
            |rows: u32| (0..length).filter(|row| rows >> row & 1 == 1).map(|row| series.points[row].amount).sum();
        let is_the_amount = |rows: &u32| rows.count_ones() > 1 && holds(quantity, part(*rows), series.unit);
        if let Some(rows) = (0..(1 << length) - 1).find(is_the_amount) {
            return Some(Check::Likely(series.points[rows.trailing_zeros() as usize].cite));
        }
    }
    let is_cued_here = re!(r"(?i)averag|total|combined|together|adds? up|合计|总共|平均").is_match(here);
    (is_cued_here && is_named && is_whole).then_some(Check::Contradicted(cite))
}

/// "Tax and pension came to 1,113".
fn of_named_fields(corpus: &Corpus, claim: &Claim, quantity: &Quantity, index: usize) -> Option<Check> {
    let passage = &corpus.passages[index];
    let is_said =
        |term: &String| claim.content().any(|token| token.span.end <= quantity.span.start && token.term == *term);
    let named = passage.data.iter().filter_map(|datum| {
        let amount =
            datum.number().filter(|_| passage.fields[datum.field.unwrap_or(0)].key_terms.last().is_some_and(is_said));
        Some(Point { cite: Citation { passage: index, field: datum.field }, amount: amount?.amount.abs() })
    });
    let named: Vec<Point> = named.take(if passage.fields.is_empty() { 0 } else { usize::MAX }).collect();
    let sum = named.iter().map(|point| point.amount).sum();
    (named.len() > 1 && quantity.is_exact() && holds(quantity, sum, None)).then(|| Check::Follows(named[0].cite))
}
