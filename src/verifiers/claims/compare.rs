//! Compares a claimed value with one from the evidence.

use super::quantity::{Bound, Number, Quantity, Value};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Agreement {
    /// After rounding or a change of unit.
    Follows,
    Same,
}

pub fn agreement(claimed: &Quantity, found: &Value) -> Option<Agreement> {
    match (&claimed.value, found) {
        (Value::Number(ours), Value::Number(theirs)) => {
            let readings = ours.readings_of(theirs);
            let is_near = |reading: &f64, slack: f64| (reading - ours.amount).abs() <= slack + 1e-9 * ours.amount.abs();
            if readings.iter().any(|reading| is_near(reading, 0.0)) {
                return Some(if is_near(&theirs.amount, 0.0) { Agreement::Same } else { Agreement::Follows });
            }
            let slack = match claimed.bound {
                Bound::About => (ours.roundness() / 2.0)
                    .min(0.1 * ours.amount.abs())
                    .max(ours.step / 2.0)
                    .max(0.02 * ours.amount.abs()),
                Bound::Exactly if ours.is_spelt && ours.unit.is_none() => 0.0,
                Bound::Exactly => ours.step / 2.0,
                _ => return None,
            };
            // A bare "3" is not 3.4 of something else rounded.
            let may_round =
                ours.unit.is_some() || ours.step != 1.0 || claimed.bound == Bound::About || ours.amount.abs() >= 20.0;
            readings
                .iter()
                .any(|reading| may_round && ours.amount != 0.0 && is_near(reading, slack))
                .then_some(Agreement::Follows)
        }
        (Value::Number(ours), Value::Date { year: Some(year), .. }) => {
            let is_within = ours.unit.is_none()
                && ours.amount > 999.0
                && (ours.amount - f64::from(*year)).abs() <= (ours.step / 2.0).min(50.0);
            is_within.then_some(Agreement::Same)
        }
        (Value::Date { year, month, day }, Value::Date { year: their_year, month: their_month, day: their_day }) => {
            let agrees = month == their_month
                && (day.is_none() || day == their_day)
                && (year.is_none() || their_year.is_none() || year == their_year);
            agrees.then_some(Agreement::Same)
        }
        (Value::Time { minutes, is_certain }, Value::Time { minutes: theirs, .. }) => {
            (minutes == theirs || !is_certain && minutes % 720 == theirs % 720).then_some(Agreement::Same)
        }
        (Value::Code(ours), Value::Code(theirs)) => {
            (ours == theirs || theirs.split(['-', '_', '.', '@']).any(|part| part == ours)).then_some(Agreement::Same)
        }
        (Value::Number(ours), Value::Code(theirs)) if ours.unit.is_none() && ours.amount >= 100.0 => {
            theirs.split(['-', '_']).any(|part| part.parse() == Ok(ours.amount)).then_some(Agreement::Same)
        }
        _ => None,
    }
}

/// Whether the two could be answers to one question.
pub fn is_comparable(claimed: &Value, found: &Value) -> bool {
    let shape = |code: &str| {
        let mut shape: Vec<char> = code
            .chars()
            .map(|letter| {
                if letter.is_ascii_digit() {
                    '0'
                } else if letter.is_alphabetic() {
                    'a'
                } else {
                    letter
                }
            })
            .collect();
        shape.dedup();
        shape
    };
    match (claimed, found) {
        (Value::Number(ours), Value::Number(theirs)) => {
            ours.dimension().zip(theirs.dimension()).is_none_or(|(one, other)| one.is_like(other))
                && (ours.is_year() == theirs.is_year()
                    || ours.unit.is_some()
                    || !theirs.is_year()
                    || ours.amount > 100.0)
        }
        (Value::Number(ours), Value::Date { year, .. }) => {
            year.is_some() && (ours.is_year() || ours.step >= 10.0 && (999.0..2200.0).contains(&ours.amount))
        }
        (Value::Code(ours), Value::Code(theirs)) => shape(ours) == shape(theirs),
        _ => std::mem::discriminant(claimed) == std::mem::discriminant(found),
    }
}

/// Whether `found` is on the right side of a claimed bound. `None` if the claim is no inequality.
pub fn within_bound(claimed: &Quantity, found: &Value) -> Option<bool> {
    let (actual, limit) = match (&claimed.value, found) {
        (Value::Number(ours), Value::Number(theirs)) => (*ours.readings_of(theirs).first()?, ours.amount),
        (Value::Number(ours), Value::Date { year, .. }) => (f64::from((*year)?), ours.amount),
        (Value::Time { minutes, .. }, Value::Time { minutes: theirs, .. }) => (f64::from(*theirs), f64::from(*minutes)),
        (ours, theirs) => (theirs.day_number()?, ours.day_number()?),
    };
    claimed.bound.admits(actual, limit)
}

/// People say "over 30" of 34, not of 340.
pub fn is_close_to_bound(claimed: &Quantity, found: &Number) -> bool {
    let is_close = |ours: &Number| {
        ours.readings_of(found).first().is_some_and(|theirs| (theirs - ours.amount).abs() <= 0.34 * ours.amount)
    };
    within_bound(claimed, &Value::Number(*found)) == Some(true) && claimed.number().is_some_and(is_close)
}
