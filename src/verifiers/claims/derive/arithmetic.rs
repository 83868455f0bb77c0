//! A difference, sum, product, share or ratio of two values.

use super::{holds, is_beyond_chance};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::is_close_to_bound;
use crate::verifiers::claims::corpus::Corpus;
use crate::verifiers::claims::quantity::{Number, Quantity};
use crate::verifiers::claims::series::Series;
use crate::verifiers::claims::units::{self, Dimension, Unit};
use crate::verifiers::claims::{Check, Citation, rows};

/// Pairs of values are tried among this many, or chance would explain anything.
const MAX_OPERANDS: usize = 14;
/// Of those, how many may come from the answer itself.
const MAX_SAID: usize = 5;

#[derive(Clone, Copy)]
pub struct Operand {
    pub number: Number,
    pub cite: Citation,
    /// It is the total of just two values, so taking one from it only gives the other.
    pub is_of_two: bool,
}

impl Operand {
    pub fn new(number: Number, cite: Citation) -> Self {
        Self { number, cite, is_of_two: false }
    }
}

/// The answer's last few numbers, then those of the nearest passages, and the totals of their columns.
pub fn operands(corpus: &Corpus, claim: &Claim, relevant: &[usize], said: &[Operand]) -> Vec<Operand> {
    // "€65 cheaper" is about another row too, which it may leave unnamed.
    let compares =
        re!(r"(?i)(more|less|fewer|cheaper|higher|lower|faster|slower|longer|shorter|earlier|later)(?-u:\b)|比")
            .is_match(claim.text);
    let named = if compares && !claim.text.contains(" than ") { vec![] } else { rows::named(corpus, claim, relevant) };
    let near = || relevant.iter().copied().filter(|index| !rows::is_bystander(corpus, &named, *index)).take(4);
    let stated = near().flat_map(|index| {
        let passage = &corpus.passages[index];
        let data = passage.data.iter().filter(|datum| datum.field.is_none() || datum.field != passage.name);
        data.filter_map(move |datum| {
            Some(Operand::new(*datum.number()?, Citation { passage: index, field: datum.field }))
        })
    });
    let columns = near().map(|index| corpus.siblings(index)).find(|rows| rows.len() > 1);
    let series = Series::columns(corpus, columns.unwrap_or_default()).into_iter();
    let totals = series.chain(near().filter_map(|index| Series::of_fields(corpus, index))).map(|series| Operand {
        number: Number::plain(series.sum(), series.unit),
        cite: series.points[0].cite,
        is_of_two: series.points.len() == 2,
    });
    let mut operands: Vec<Operand> = Vec::new();
    let candidates = said.iter().rev().take(MAX_SAID).copied().chain(stated.take(MAX_OPERANDS)).chain(totals.take(4));
    for operand in candidates.filter(|operand| !operand.number.is_year() && operand.number.amount != 0.0) {
        if !operands.iter().any(|known| known.cite == operand.cite && known.number.amount == operand.number.amount) {
            operands.push(operand);
        }
    }
    operands
}

/// The operations that the claim's words ask for.
struct Asks {
    difference: bool,
    sum: bool,
    product: bool,
    ratio: bool,
}

struct Outcome {
    amount: f64,
    unit: Option<Unit>,
    is_asked_for: bool,
}

pub fn check(claim: &Claim, quantity: &Quantity, operands: &[Operand]) -> Option<Check> {
    let claimed = quantity.number()?;
    let asks = Asks {
        difference: re!(r"(?i)more|less|fewer|left|leav|remain|differen|increas|decreas|rose|fell|drop|grew|lost|gain|shr[au]nk|gap|margin|lead|beat| not |n't |(up|down|by) [0-9$€£]|er than|higher|lower|cheaper|faster|slower|short|sav|free|available|over|under|above|below|past|behind|ahead|extra|to go|spare|owe|剩|多|少|差|增|降|便宜|贵|超|比").is_match(claim.text),
        sum: re!(r"(?i)total|combined|together|between them|in all|plus|including|across|altogether|add(s|ing)? up|c[oa]mes? to|合计|总|共").is_match(claim.text),
        product: re!(r"(?i)total|c[oa]mes? to|works? out|each|apiece|for (all|both|the (two|three|four|five|six)|(the |your )?[0-9]+ [a-z])|×|合计|总|共").is_match(claim.text)
            || claim.text[..quantity.span.start].ends_with(", or "),
        ratio: re!(r"(?i)^(twice|[^ ]+ ?(times|x(?-u:\b)|×|倍|per |each|apiece))").is_match(&claim.text[quantity.span.start..]),
    };
    let alike = || operands.iter().filter(|it| it.number.unit.is_some() && it.number.unit == claimed.unit);
    if asks.sum
        && alike().count() > 2
        && quantity.is_exact()
        && holds(quantity, alike().map(|it| it.number.amount).sum(), claimed.unit)
    {
        return Some(Check::Follows(operands[0].cite));
    }
    // A count of things is not a difference of prices.
    let is_a_count = claimed.unit.is_none()
        && claimed.step >= 1.0
        && claimed.significant_digits() < 3
        && claim.noun_after(quantity).is_some();
    let percent = units::named("%");
    let mut outcomes = Vec::new();
    for (at, one) in operands.iter().enumerate() {
        for (_, other) in operands.iter().enumerate().filter(|(index, _)| *index != at) {
            let of_this_kind = |it: &Outcome| {
                (it.unit == percent) == (claimed.unit == percent)
                    && !(is_a_count && it.unit.is_some())
                    && it.amount > 0.0
                    && !(one.is_of_two && it.amount < one.number.amount && it.unit == one.number.unit && !asks.ratio)
            };
            outcomes.extend(
                work_out(&one.number, &other.number, &asks).into_iter().filter(of_this_kind).map(|it| (it, one.cite)),
            );
        }
    }
    if !quantity.is_exact() {
        let is_close = |it: &Outcome| {
            it.is_asked_for && asks.ratio && is_close_to_bound(quantity, &Number::plain(it.amount, it.unit))
        };
        return outcomes.iter().find(|(it, _)| is_close(it)).map(|(_, cite)| Check::Likely(*cite));
    }
    let hits = || outcomes.iter().filter(|(it, _)| holds(quantity, it.amount, it.unit));
    if let Some((_, cite)) = hits().find(|(it, _)| it.is_asked_for) {
        return Some(Check::Follows(*cite));
    }
    let is_of_its_size = |amount: f64| (0.32..3.2).contains(&(amount / claimed.amount));
    let tries = outcomes.iter().filter(|(it, _)| is_of_its_size(it.amount)).count().max(1);
    hits().next().filter(|_| is_beyond_chance(claimed, tries)).map(|(_, cite)| Check::Likely(*cite))
}

fn work_out(one: &Number, other: &Number, asks: &Asks) -> Vec<Outcome> {
    let percent = units::named("%");
    let mut outcomes = Vec::new();
    let mut add = |amount, unit, is_asked_for| outcomes.push(Outcome { amount, unit, is_asked_for });
    if other.unit == percent && one.unit != percent {
        let part = one.amount * other.amount / 100.0;
        add(part, one.unit, asks.product);
        add(one.amount + part, one.unit, false);
        add(one.amount - part, one.unit, false);
    } else if let Some(alike) =
        one.readings_of(other).first().filter(|_| (one.unit == percent) == (other.unit == percent))
    {
        let is_sure = one.unit.is_some() == other.unit.is_some();
        add(one.amount - alike, one.unit.or(other.unit), asks.difference && is_sure);
        if one.amount >= *alike {
            add(one.amount + alike, one.unit.or(other.unit), asks.sum && is_sure);
        }
        if is_sure && *alike != 0.0 && one.unit != percent {
            add(100.0 * one.amount / alike, percent, true);
            add(100.0 * (one.amount - alike).abs() / alike, percent, asks.difference);
            if asks.ratio {
                add(one.amount / alike, None, true);
            }
        }
    }
    // Seats at a price each, or months at a rent each.
    let is_how_many =
        other.unit.is_none() || other.dimension() == Some(Dimension::Time) && one.dimension() != other.dimension();
    if is_how_many && other.amount > 1.0 && one.unit != percent {
        add(one.amount * other.amount, one.unit, asks.product);
        if asks.ratio {
            add(one.amount / other.amount, one.unit, true);
        }
    }
    outcomes
}
