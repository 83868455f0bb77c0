//! Values that follow from the evidence: counts, totals, arithmetic and dates.

mod aggregate;
mod arithmetic;
mod count;
mod elapsed;

pub use arithmetic::Operand;

use super::claim::Claim;
use super::compare::{agreement, within_bound};
use super::corpus::Corpus;
use super::quantity::{Number, Quantity, Value};
use super::units::Unit;
use super::{Check, rows};

/// `said` are the numbers that the answer has already stated and that held.
pub fn check(
    corpus: &Corpus,
    claim: &Claim,
    quantity: &Quantity,
    relevant: &[usize],
    said: &[Operand],
) -> Option<Check> {
    let operands = || arithmetic::operands(corpus, claim, relevant, said);
    let Value::Number(claimed) = &quantity.value else {
        return elapsed::moment(corpus, quantity, relevant, &operands());
    };
    let mut found = aggregate::check(corpus, claim, quantity, relevant);
    let tables = rows::tables(corpus, relevant);
    found.extend(tables.iter().filter_map(|table| count::of_periods(corpus, quantity, table)));
    if claimed.unit.is_none() && claimed.amount.fract() == 0.0 {
        found.extend(tables.iter().filter_map(|table| count::of_rows(corpus, claim, quantity, table)));
        found.extend(count::in_field(corpus, claim, quantity, relevant));
    }
    found.extend(arithmetic::check(claim, quantity, &operands()));
    found.extend(elapsed::duration(corpus, claim, quantity, relevant));
    let strength = |check: &Check| match check {
        Check::Follows(_) => 0,
        Check::Likely(_) => 1,
        _ => 2,
    };
    found.into_iter().min_by_key(strength)
}

fn holds(quantity: &Quantity, amount: f64, unit: Option<Unit>) -> bool {
    let value = Value::Number(Number::plain(amount, unit));
    within_bound(quantity, &value).unwrap_or_else(|| agreement(quantity, &value).is_some())
}

/// Whether hitting this number with one of `tries` results would be chance less than one time in twenty.
fn is_beyond_chance(number: &Number, tries: usize) -> bool {
    20.0 * tries as f64 <= 0.9 * 10f64.powi(number.significant_digits())
}
