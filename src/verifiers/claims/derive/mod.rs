//! Values that follow from the evidence: counts, sums, means, differences, shares and extremes.

use super::claim::{Claim, total};
use super::corpus::{Content, Corpus, Datum, Form, Passage, Table};
use super::quantity::{Number, Quantity, Value};
use super::text::{self, is_kin};
use super::units::{self, Dimension, Unit};
use super::values::{agreement, is_comparable, within_bound};
use super::{Check, Citation};
use crate::pattern::re;
use std::collections::{BTreeMap, BTreeSet};

/// Pairs of values are tried among this many, or chance would explain anything.
const MAX_OPERANDS: usize = 14;

type Column<'c> = Vec<(usize, &'c Datum, &'c Number)>;

pub fn check(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let Value::Number(claimed) = &quantity.value else { return None };
    let tables: BTreeSet<usize> = relevant.iter().take(12).filter_map(|index| corpus.passages[*index].table).collect();
    let tables = || tables.iter().map(|table| &corpus.tables[*table]);
    let mut found: Vec<Check> = tables().filter_map(|table| aggregate(corpus, claim, quantity, table)).collect();
    if claimed.unit.is_none() && claimed.amount.fract() == 0.0 {
        found.extend(
            tables()
                .filter_map(|table| count(corpus, claim, quantity, table))
                .chain(count_in_field(corpus, claim, quantity, relevant)),
        );
    }
    found.extend(from_a_pair(corpus, claim, quantity, relevant).or_else(|| elapsed(corpus, claim, quantity, relevant)));
    found.iter().find(|check| matches!(check, Check::Follows(_))).or(found.first()).copied()
}

fn holds(quantity: &Quantity, amount: f64, unit: Option<Unit>) -> bool {
    let value = Value::Number(Number::plain(amount, unit));
    within_bound(quantity, &value).unwrap_or_else(|| agreement(quantity, &value).is_some())
}

/// The rows that the claim's words pick out: "unpaid", "in Lyon". All of them if it picks none.
fn selected(corpus: &Corpus, claim: &Claim, table: &Table, place: &std::ops::Range<usize>) -> Vec<usize> {
    let clause = text::clauses(claim.text)
        .into_iter()
        .find(|clause| clause.contains(&place.start))
        .unwrap_or(0..claim.text.len());
    let end = claim.text[place.end.min(clause.end)..clause.end]
        .find([':', '(', '：'])
        .map_or(clause.end, |colon| place.end + colon);
    let several_counts =
        claim.quantities.iter().filter(|it| matches!(it.value, Value::Number(number) if number.unit.is_none())).count()
            > 1;
    let scope = if several_counts
        && claim
            .quantities
            .iter()
            .any(|it| it.span == *place && matches!(it.value, Value::Number(number) if number.unit.is_none()))
    {
        claim.segment_at(place.start)
    } else {
        clause.start..end
    };
    let words: BTreeSet<&str> =
        claim.tokens_in(&scope).filter(|token| token.kind != text::Kind::Digits).map(|token| &*token.term).collect();
    let is_named = |field: &&super::corpus::Field| match field.content {
        Content::Flag(flag) => {
            field.key_terms.last().is_some_and(|key| words.contains(&**key))
                && flag != text::is_negated(&claim.text[scope.clone()])
        }
        _ => !field.terms.is_empty() && field.terms.iter().all(|term| words.contains(&**term)),
    };
    let keys: BTreeSet<&str> = table
        .rows
        .iter()
        .flat_map(|row| corpus.passages[*row].fields.iter().filter(is_named))
        .map(|field| &*field.key)
        .collect();
    let is_selected = |row: &usize| {
        keys.iter().all(|key| corpus.passages[*row].fields.iter().filter(is_named).any(|field| field.key == *key))
    };
    table.rows.iter().copied().filter(is_selected).collect()
}

fn count(corpus: &Corpus, claim: &Claim, quantity: &Quantity, table: &Table) -> Option<Check> {
    let segment = claim.segment_at(quantity.span.start);
    let nouns: Vec<&str> = claim
        .tokens_in(&segment)
        .filter(|token| token.span.start >= quantity.span.end)
        .take(3)
        .map(|token| &*token.term)
        .collect();
    let first = &corpus.passages[*table.rows.first().filter(|_| table.is_list)?];
    let rows = selected(corpus, claim, table, &quantity.span);
    let cite = Citation { passage: *rows.first().unwrap_or(&table.rows[0]), field: None };
    let is_out_of = re!(r" of( (the|your|our|their|its|these|all))? *$").is_match(&claim.text[..quantity.span.start]);
    let is_right =
        holds(quantity, rows.len() as f64, None) || is_out_of && holds(quantity, table.rows.len() as f64, None);
    // "12 seats" is a field's value where the rows have a number of seats.
    let is_a_measure = nouns.first().is_some_and(|noun| {
        first.data.iter().any(|datum| datum.number().is_some() && datum.label.iter().any(|label| is_kin(label, noun)))
    });
    let names_the_rows = nouns.iter().any(|noun| table.terms.iter().any(|term| is_kin(term, noun))) && !is_a_measure;
    let is_small = matches!(quantity.value, Value::Number(number) if number.is_spelt);
    let is_about_them = names_the_rows
        || !is_a_measure
            && (is_small
                || rows.len() < table.rows.len() && rows.len() > 1
                || nouns.iter().any(|noun| first.has(noun)));
    match (is_right, is_about_them, names_the_rows) {
        (true, true, _) => Some(Check::Follows(cite)),
        (false, _, true) if first.fields.iter().all(|field| field.key != "snippet" && field.key != "url") => {
            Some(Check::Contradicted(cite))
        }
        _ => None,
    }
}

/// The length of a list of plain values, or of one that is empty.
fn count_in_field(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let weights = claim.weights(&quantity.span);
    let judge = |length: usize, cite| {
        if holds(quantity, length as f64, None) { Check::Follows(cite) } else { Check::Contradicted(cite) }
    };
    let in_field = relevant.iter().take(5).find_map(|&passage| {
        corpus.passages[passage].fields.iter().enumerate().find_map(|(index, field)| {
            let Content::List(length) = field.content else { return None };
            let is_counted = total(&weights, |term| field.key_terms.iter().any(|key| is_kin(key, term))) >= 0.8
                && !field.text.starts_with(|first: char| first.is_ascii_digit());
            let length = if length == 1 { field.text.split(", ").count() } else { length };
            (is_counted && matches!(quantity.value, Value::Number(number) if number.amount < 100.0))
                .then(|| judge(length, Citation { passage, field: Some(index) }))
        })
    });
    let is_empty = |passage: &Passage| {
        passage.form == Form::Nothing && claim.noun_after(quantity).is_some_and(|noun| passage.terms.contains(noun))
    };
    in_field.or_else(|| {
        corpus.passages.iter().position(is_empty).map(|passage| judge(0, Citation { passage, field: None }))
    })
}

fn columns<'c>(corpus: &'c Corpus, rows: &[usize]) -> BTreeMap<&'c str, Column<'c>> {
    let mut columns: BTreeMap<&str, Column> = BTreeMap::new();
    for (row, passage) in rows.iter().map(|row| (*row, &corpus.passages[*row])) {
        for datum in &passage.data {
            if let (Some(key), Some(number)) = (passage.key_of(datum), datum.number()) {
                columns.entry(key).or_default().push((row, datum, number));
            }
        }
    }
    columns
}

fn aggregate(corpus: &Corpus, claim: &Claim, quantity: &Quantity, table: &Table) -> Option<Check> {
    let asks_mean = re!(r"(?i)averag|mean|平均").is_match(claim.text);
    let asks_sum = re!(r"(?i)total|sum(?-u:\b)|combined|together|in all|across|adds? up|comes? to|overall|合计|总|共")
        .is_match(claim.text);
    let (weights, mut wrong) = (claim.weights(&quantity.span), None);
    let rows = selected(corpus, claim, table, &quantity.span);
    // One row that the claim names may be a mere aside: "A had 5, and all shops 12".
    let rows = if rows.len() > 1 { rows } else { table.rows.clone() };
    let columns = columns(corpus, &rows);
    let quantities = columns
        .iter()
        .find(|(key, _)| re!(r"(?i)^(qty|quantity|count|units|数量)$").is_match(key))
        .map(|(_, column)| column);
    for column in
        columns.values().filter(|column| column.len() > 1 && is_comparable(&quantity.value, &column[0].1.value))
    {
        let (first_row, first, number) = column[0];
        let amounts =
            || column.iter().map(|(_, _, other)| number.readings_of(other).first().copied().unwrap_or(other.amount));
        let sum: f64 = amounts().sum();
        let weighted = quantities
            .filter(|counts| counts.len() == column.len())
            .map(|counts| amounts().zip(counts).map(|(amount, (_, _, count))| amount * count.amount).sum());
        let results =
            if asks_mean { vec![sum / column.len() as f64] } else { [sum].into_iter().chain(weighted).collect() };
        let cite = Citation { passage: first_row, field: first.field };
        let is_named = total(&weights, |term| first.label.iter().any(|label| is_kin(label, term))) >= 0.8
            || number.unit.is_some() && matches!(quantity.value, Value::Number(claimed) if claimed.unit.is_some());
        let may_be_bounded = quantity.bound.admits(0.0, 0.0).is_none() || asks_sum || asks_mean;
        if may_be_bounded
            && results.iter().any(|result| holds(quantity, *result, number.unit))
            && (asks_sum || asks_mean || is_named || sum > 50.0)
        {
            return Some(Check::Follows(cite));
        }
        let is_cued_here = re!(r"(?i)averag|total|combined|together|adds? up|合计|总共|平均")
            .is_match(&claim.text[claim.segment_at(quantity.span.start)]);
        wrong = wrong.or(Some(Check::Contradicted(cite)).filter(|_| is_cued_here && is_named && table.is_list));
    }
    wrong
}

/// A difference, sum, product, share or change of two values, where the claim's words ask for one.
fn from_a_pair(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let Value::Number(claimed) = quantity.value else { return None };
    let asks_difference = re!(r"(?i)more|less|fewer|left|remain|differen|increas|decreas|rose|fell|drop|grew|lost|gain|shr[au]nk|gap| not |n't |(up|down|by) [0-9$€£]|higher|lower|cheaper|faster|slower|short|sav|free|available|over|under|owe|剩|多|少|差|增|降").is_match(claim.text);
    let asks_sum = re!(r"(?i)total|combined|together|between them|in all|plus|including|comes? to|合计|总|共")
        .is_match(claim.text);
    let numbers = relevant.iter().take(3).flat_map(|index| {
        corpus.passages[*index].data.iter().filter_map(move |datum| Some((*index, datum, datum.number()?)))
    });
    let operands: Column = numbers.filter(|(_, _, number)| !number.is_year()).take(MAX_OPERANDS).collect();
    let alike: Vec<f64> = operands
        .iter()
        .filter(|(.., it)| it.unit.is_some() && it.unit == claimed.unit)
        .map(|(.., it)| it.amount)
        .collect();
    if asks_sum
        && alike.len() > 2
        && quantity.bound.admits(0.0, 0.0).is_none()
        && holds(quantity, alike.iter().sum(), claimed.unit)
    {
        return Some(Check::Follows(Citation { passage: operands[0].0, field: operands[0].1.field }));
    }
    let percent = units::named("%");
    for (at, (passage, datum, one)) in operands.iter().enumerate() {
        for (_, _, other) in operands.iter().enumerate().filter(|(index, _)| *index != at).map(|(_, operand)| operand) {
            let alike = one.readings_of(other).first().copied().filter(|_| one.unit.is_some() == other.unit.is_some());
            let mut results = vec![];
            results.extend(alike.filter(|_| asks_difference).map(|other| (one.amount - other, one.unit)));
            results.extend(alike.filter(|_| asks_sum).map(|other| (one.amount + other, one.unit)));
            results.extend(
                (asks_sum && other.unit.is_none() && other.amount > 1.0)
                    .then_some((one.amount * other.amount, one.unit)),
            );
            if let Some(other) = alike.filter(|other| claimed.unit == percent && *other != 0.0 && one.unit != percent) {
                results.push((100.0 * one.amount / other, percent));
                results.extend(asks_difference.then_some((100.0 * (one.amount - other).abs() / other, percent)));
            }
            let is_exact = quantity.bound.admits(0.0, 0.0).is_none();
            if is_exact
                && results.into_iter().any(|(amount, unit)| {
                    (unit == percent) == (claimed.unit == percent) && holds(quantity, amount, unit)
                })
            {
                return Some(Check::Follows(Citation { passage: *passage, field: datum.field }));
            }
        }
    }
    None
}

/// The time between two dates or times of one passage.
fn elapsed(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let Value::Number(claimed) = quantity.value else { return None };
    let unit = claimed.unit.filter(|unit| unit.dimension == Dimension::Time).or_else(|| {
        units::named(if claim.text.contains("night") { "day" } else { "year" })
            .filter(|_| re!(r"(?i)night|aged? ").is_match(claim.text))
    })?;
    let mut moments = Vec::new();
    for (passage, data) in relevant.iter().take(2).map(|index| (*index, &corpus.passages[*index].data)) {
        for (at, datum) in data.iter().enumerate().take(2 * MAX_OPERANDS) {
            let clock = |datum: &Datum| {
                if let Value::Time { minutes, .. } = datum.value { Some(60.0 * f64::from(minutes)) } else { None }
            };
            let on_a_day =
                datum.value.day_number().map(|day| day * units::DAY + data.get(at + 1).and_then(clock).unwrap_or(0.0));
            let in_a_year =
                datum.number().filter(|number| number.is_year()).map(|year| (year.amount - 0.5) * units::YEAR);
            moments.extend(
                on_a_day
                    .or(in_a_year)
                    .or(clock(datum))
                    .map(|seconds| (seconds, Citation { passage, field: datum.field })),
            );
        }
    }
    let fits = |span: f64| {
        let whole = if unit.factor >= units::YEAR { span.floor() } else { span };
        quantity.bound.admits(0.0, 0.0).is_none()
            && span > 0.0
            && [span, whole].into_iter().any(|amount| holds(quantity, amount, claimed.unit))
    };
    moments
        .iter()
        .find(|(end, _)| moments.iter().any(|(start, _)| fits((end - start) / unit.factor)))
        .map(|(_, cite)| Check::Follows(*cite))
}

/// "Lyon has the most": the span of the superlative, and whether the row that is named is that extreme.
pub fn extreme(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Option<(std::ops::Range<usize>, Check)> {
    let superlatives = re!(
        r"(?i)(?-u:\b)(?:(highest|largest|biggest|the most(?: expensive)?|longest|slowest|heaviest|busiest|greatest)|(lowest|smallest|fewest|the least(?: expensive)?|cheapest|shortest|fastest|quickest|lightest))(?-u:\b)|(最[高大多贵慢长])|(最[低小少快短]|最便宜)"
    );
    let found = superlatives.captures(claim.text)?;
    let (place, wants_most) = (found.get_match().range(), found.get(1).or(found.get(3)).is_some());
    let weights = claim.weights(&place);
    let table = relevant
        .iter()
        .filter_map(|index| Some(&corpus.tables[corpus.passages[*index].table?]))
        .find(|table| table.rows.len() > 1)?;
    let hint = match () {
        () if re!("expensive|cheap|贵|便宜").is_match(&found[0]) => "price amount 价格 金额",
        () if re!("slow|fast|quick|long|short|慢|快").is_match(&found[0]) => {
            "latency duration time ms seconds minutes 耗时"
        }
        () => "",
    };
    let columns = columns(corpus, &table.rows);
    let fit = |column: &Column| {
        let is_label = |term: &str| column[0].1.label.iter().any(|label| is_kin(label, term));
        let is_quoted =
            column.iter().any(|(_, datum, _)| claim.quantities.iter().any(|it| agreement(it, &datum.value).is_some()));
        total(&weights, is_label)
            + f64::from(text::terms(hint).any(|term| is_label(&term)))
            + 0.5 * f64::from(is_quoted || columns.len() == 1)
    };
    let column = columns
        .values()
        .filter(|column| column.len() == table.rows.len() && fit(column) >= 0.5)
        .max_by(|one, other| fit(one).total_cmp(&fit(other)))?;
    let named = |row: usize| {
        total(&weights, |term| corpus.passages[row].terms.contains(term) && term.contains(char::is_alphabetic))
    };
    let (row, _, number) = column
        .iter()
        .max_by(|one, other| named(one.0).total_cmp(&named(other.0)))
        .filter(|best| column.iter().any(|other| named(other.0) < named(best.0)))?;
    let is_a_rate = re!("fast|slow").is_match(&found[0]) && number.dimension() != Some(Dimension::Time);
    let beats = |other: &Number| {
        number
            .readings_of(other)
            .first()
            .is_some_and(|other| if wants_most != is_a_rate { *other > number.amount } else { *other < number.amount })
    };
    Some(match column.iter().find(|(_, _, other)| beats(other)) {
        Some((better, datum, _)) => (place, Check::Contradicted(Citation { passage: *better, field: datum.field })),
        None => (place, Check::Follows(Citation { passage: *row, field: column[0].1.field })),
    })
}
