//! The time between two moments, and the moment that lies a given time from another.

use super::{Operand, holds};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::{agreement, is_close_to_bound};
use crate::verifiers::claims::corpus::Corpus;
use crate::verifiers::claims::quantity::{Number, Quantity, Value};
use crate::verifiers::claims::series::{Point, moments};
use crate::verifiers::claims::units::{self, DAY, Dimension, YEAR};
use crate::verifiers::claims::{Check, Citation, rows};
use chrono::{Datelike, Days, Months, NaiveDate};

const MAX_MOMENTS: usize = 16;

pub fn duration(corpus: &Corpus, claim: &Claim, quantity: &Quantity, relevant: &[usize]) -> Option<Check> {
    let claimed = quantity.number()?;
    let is_an_age = re!(r"(?i)(aged?|age of|was|were|turned) $").is_match(&claim.text[..quantity.span.start])
        && claim.noun_after(quantity).is_none();
    let unit = claimed.unit.filter(|unit| unit.dimension == Dimension::Time).or_else(|| {
        let implied = if claim.text.contains("night") {
            "day"
        } else if is_an_age {
            "year"
        } else {
            ""
        };
        units::named(implied).filter(|_| claimed.unit.is_none())
    })?;
    let named = rows::named(corpus, claim, relevant);
    let near = relevant.iter().copied().filter(|index| !rows::is_bystander(corpus, &named, *index)).take(5);
    let years = |index: usize| {
        corpus.passages[index].data.iter().filter_map(move |datum| {
            let year = datum.number().filter(|number| number.is_year() && unit.factor >= YEAR)?;
            Some(Point { cite: Citation { passage: index, field: datum.field }, amount: (year.amount - 0.5) * YEAR })
        })
    };
    let moments: Vec<Point> =
        near.flat_map(|index| moments(corpus, index).chain(years(index))).take(MAX_MOMENTS).collect();
    let spans = || {
        let pairs = moments.iter().flat_map(|end| moments.iter().map(move |start| (end, start)));
        pairs
            .map(|(end, start)| (end, start, (end.amount - start.amount) / unit.factor))
            .filter(|(.., span)| *span > 0.0)
    };
    if !quantity.is_exact() {
        let (end, ..) = spans().find(|(.., span)| is_close_to_bound(quantity, &Number::plain(*span, claimed.unit)))?;
        return Some(Check::Likely(end.cite));
    }
    let fits = |span: f64| {
        let whole = if unit.factor >= YEAR { span.floor() } else { span };
        [span, whole].into_iter().any(|amount| holds(quantity, amount, claimed.unit))
    };
    let (end, start, _) = spans()
        .filter(|(.., span)| fits(*span))
        .max_by_key(|(end, start, _)| end.cite.passage == start.cite.passage)?;
    Some(if end.cite.passage == start.cite.passage && !is_an_age {
        Check::Follows(end.cite)
    } else {
        Check::Likely(end.cite)
    })
}

/// "It ends at 3 pm", from a start and a length; "until 5 April", from a delivery and 30 days.
pub fn moment(corpus: &Corpus, quantity: &Quantity, relevant: &[usize], operands: &[Operand]) -> Option<Check> {
    let lengths = operands.iter().filter_map(|it| {
        Some(it.number.amount * it.number.unit.filter(|unit| unit.dimension == Dimension::Time)?.factor)
    });
    let lengths: Vec<f64> = lengths.flat_map(|seconds| [seconds, -seconds]).collect();
    let starts =
        relevant.iter().take(4).flat_map(|index| corpus.passages[*index].data.iter().map(|datum| (*index, datum)));
    starts.filter(|(_, datum)| datum.number().is_none()).take(MAX_MOMENTS).find_map(|(passage, datum)| {
        let mut ends = lengths.iter().filter_map(|seconds| shifted(&datum.value, *seconds));
        ends.any(|end| agreement(quantity, &end).is_some() && !matches!(quantity.value, Value::Date { day: None, .. }))
            .then_some(Check::Likely(Citation { passage, field: datum.field }))
    })
}

fn shifted(start: &Value, seconds: f64) -> Option<Value> {
    let whole = |length: f64| {
        Some(seconds.abs() / length)
            .filter(|count| (count - count.round()).abs() < 1e-6 && (1.0..1e5).contains(count))
            .map(|count| count.round() as u32)
    };
    match *start {
        Value::Time { minutes, is_certain } if seconds.abs() < DAY => {
            whole(60.0)?;
            Some(Value::Time {
                minutes: (f64::from(minutes) + seconds / 60.0).round().rem_euclid(1440.0) as u32,
                is_certain,
            })
        }
        Value::Date { year, month, day } => {
            let date = NaiveDate::from_ymd_opt(year?, month, day?)?;
            let end = match (whole(YEAR / 12.0).map(Months::new), seconds > 0.0) {
                (Some(months), true) => date.checked_add_months(months),
                (Some(months), false) => date.checked_sub_months(months),
                (None, true) => date.checked_add_days(Days::new(whole(DAY)?.into())),
                (None, false) => date.checked_sub_days(Days::new(whole(DAY)?.into())),
            }?;
            Some(Value::Date { year: Some(end.year()), month: end.month(), day: Some(end.day()) })
        }
        _ => None,
    }
}
