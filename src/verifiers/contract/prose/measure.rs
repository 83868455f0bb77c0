//! Thresholds, counts and codes in a clause, against the figure that the Result gives for the same thing.

use super::{Account, Point, has};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::{agreement, is_comparable, within_bound};
use crate::verifiers::claims::quantity::{Bound, Quantity, Value};
use crate::verifiers::claims::text::{Kind, Token, is_kin};
use crate::verifiers::claims::units::Dimension;
use crate::verifiers::contract::clause::Standing;
use std::ops::Range;

/// Figures whose fit differs by less than this are equally likely to be the one meant.
const CLOSE: f64 = 0.7;

struct Figure {
    statement: usize,
    fit: f64,
    satisfies: bool,
    /// It is named as the clause names it, and does not merely stand near the same words.
    is_named: bool,
}

pub(super) fn check(account: &Account, clause: &Claim, wanted: &Quantity, relevant: &[usize]) -> Point {
    let written = &clause.text[wanted.span.clone()];
    let decided = |standing, statement| Point {
        span: wanted.span.clone(),
        standing,
        statement: Some(statement),
        because: account.quote(statement),
    };
    let undecided =
        |because: String| Point { span: wanted.span.clone(), standing: Standing::Undecided, statement: None, because };
    let is_limit = wanted.bound.admits(0.0, 0.0).is_some();
    let (mut figures, mut restated, mut is_stated) = (Vec::new(), None, false);
    for index in relevant.iter().copied() {
        let statement = &account.statements[index];
        for found in statement
            .quantities
            .iter()
            .filter(|found| is_comparable(&wanted.value, &found.value) || agreement(wanted, &found.value).is_some())
        {
            if super::exit_code::exits(statement.text).any(|(span, _)| span.contains(&found.span.start)) {
                continue;
            }
            let is_same = agreement(&Quantity { bound: Bound::Exactly, ..wanted.clone() }, &found.value).is_some();
            // "Resumed after 4 s" reports a figure; "over 4 s" only a bound, which may lie on either side.
            let is_vague =
                found.bound.admits(1.0, 0.0).is_some_and(|upwards| Some(upwards) != wanted.bound.admits(1.0, 0.0))
                    && !statement.text[..found.span.start].ends_with("after ");
            is_stated |= is_same && !is_limit && !is_history(statement, found);
            if found.bound.admits(0.0, 0.0).is_some() && is_same && is_limit {
                restated = restated.or(Some(index).filter(|_| found.bound == wanted.bound));
            } else if is_limit && is_vague && satisfies(clause, wanted, found) {
                continue;
            } else if !is_history(statement, found)
                && (is_same
                    || satisfies(clause, wanted, found) && !is_limit
                    || !is_claimed_elsewhere(clause, wanted, found))
            {
                figures.extend(figure(clause, wanted, statement, found).map(|(fit, is_named)| Figure {
                    statement: index,
                    fit,
                    is_named,
                    satisfies: satisfies(clause, wanted, found),
                }));
            }
        }
    }
    let best = figures.iter().map(|figure| figure.fit).fold(0.0, f64::max);
    let likely: Vec<&Figure> = figures.iter().filter(|figure| figure.fit > best - CLOSE).collect();
    let (good, bad) = (likely.iter().rfind(|it| it.satisfies), likely.iter().rfind(|it| !it.satisfies));
    let is_for_each = is_limit
        && re!(r"(?i)(?-u:\b)(every|each|no [a-z]+ may|anything|any)(?-u:\b)")
            .is_match(&clause.text[clause.segment_at(wanted.span.start).start..wanted.span.start]);
    let is_zero = matches!(wanted.value, Value::Number(number) if number.amount == 0.0);
    let says_none = |index: &usize| {
        clause.noun_after(wanted).is_some_and(|noun| {
            account.statements[*index].tokens.iter().any(|token| {
                token.term == noun
                    && re!(r"(?i)(no|without( any)?) $").is_match(&account.statements[*index].text[..token.span.start])
            })
        })
    };
    let is_a_goal = |statement: usize| {
        re!(r"(?i)target|goal|requir|aim|need|limit|threshold|budget|short of|but|instead")
            .is_match(account.statements[statement].text)
    };
    // An exact number is often only a description, as in "the 40 reference clips". It takes a figure of the very same thing to break it.
    let is_described = !is_limit
        && (is_stated && !is_zero && !is_status_code(clause, wanted)
            || clause.text[..wanted.span.start].matches('(').count()
                > clause.text[..wanted.span.start].matches(')').count());
    let may_break = !is_for_each && !is_described && restated.is_none_or(is_a_goal);
    let is_loose = matches!(wanted.value, Value::Number(number) if number.is_spelt && number.unit.is_none() && number.amount > 0.0)
        && !is_limit;
    match (good, bad, restated) {
        // The Result repeats a limit that describes behaviour, such as "drops scores under 0.7".
        (_, _, Some(statement))
            if !figures.iter().any(|it| !it.satisfies && (it.is_named || it.statement == statement))
                && !is_a_goal(statement) =>
        {
            decided(Standing::Met, statement)
        }
        (Some(good), None, _) if !is_for_each && (good.is_named || !is_limit) => decided(Standing::Met, good.statement),
        (Some(good), Some(_), _) if !is_limit && good.fit >= best - 0.2 => decided(Standing::Met, good.statement),
        (None, _, _) if is_zero && bad.is_none() && relevant.iter().any(says_none) => {
            decided(Standing::Met, relevant.iter().copied().find(says_none).unwrap_or(0))
        }
        (None, Some(bad), _)
            if likely.iter().any(|it| it.is_named)
                && may_break
                && (is_limit || !figures.iter().any(|it| it.satisfies && it.is_named)) =>
        {
            let bad = likely
                .iter()
                .filter(|it| it.is_named)
                .max_by(|one, other| one.fit.total_cmp(&other.fit))
                .unwrap_or(bad);
            Point {
                because: format!("{written} is due, and {}", account.quote(bad.statement)),
                ..decided(Standing::Violated, bad.statement)
            }
        }
        // "Two arrays, `a` and `b`" is met by naming both.
        _ if is_loose && clause.text[wanted.span.end..].contains('`') => {
            Point { standing: Standing::Met, ..undecided(String::new()) }
        }
        (Some(_), Some(bad), _) => {
            undecided(format!("the Result has figures on both sides of {written}: {}", account.quote(bad.statement)))
        }
        _ => undecided(format!("the Result gives no figure for {written}")),
    }
}

fn satisfies(clause: &Claim, wanted: &Quantity, found: &Quantity) -> bool {
    let is_exact = |wanted: &Quantity| match (&wanted.value, &found.value) {
        (Value::Number(ours), Value::Number(theirs)) if wanted.bound == Bound::Exactly => {
            ours.readings_of(theirs).iter().any(|it| (it - ours.amount).abs() <= 1e-9 * ours.amount.abs())
        }
        _ => agreement(wanted, &found.value).is_some(),
    };
    // "401 or 403".
    let is_alternative = |other: &&Quantity| {
        clause
            .text
            .get(wanted.span.end.min(other.span.end)..wanted.span.start.max(other.span.start))
            .is_some_and(|between| between.trim_matches([' ', '`']) == "or")
    };
    within_bound(wanted, &found.value)
        .unwrap_or_else(|| is_exact(wanted) || clause.quantities.iter().filter(is_alternative).any(is_exact))
}

/// A figure from before the work or from an attempt that was given up, one only hoped for, or a change and not a level.
fn is_history(statement: &Claim, found: &Quantity) -> bool {
    let segment = statement.segment_at(found.span.start);
    let (before, after) = (
        &statement.text[segment.start..found.span.start],
        &statement.text[found.span.end.min(segment.end)..segment.end],
    );
    re!(r"(?i)((?-u:\b)(from|had been|previously|initially|originally|used to be|baseline(?: of| was)?|saved|by|target(?: of| was| is)?|limit(?: of)?|budget(?: of)?|out of)|\(was|[0-9]/|从|原来|之前)[ ~*`]*(?:the \w+'s )?$|(?-u:\b)(trial|first (try|run|draft|attempt)|at first|before the|ablation|will|would)(?-u:\b)|^\W*(target|goal|expect(ed|ing)?) [^0-9]*$").is_match(before)
        || re!(r"(?i)^[ *`]*(→|->)|^ ?(\w+ ){0,2}(before|previously|earlier)(?-u:\b)").is_match(&statement.text[found.span.end..]) && !after.contains("exit") && !after.is_empty()
}

fn is_claimed_elsewhere(clause: &Claim, wanted: &Quantity, found: &Quantity) -> bool {
    clause.quantities.iter().any(|other| {
        other.span != wanted.span
            && other.bound == Bound::Exactly
            && agreement(other, &found.value).is_some()
            && !matches!(other.value, Value::Number(number) if number.amount == 0.0)
    })
}

/// The stretch around a figure that belongs to it and not to its neighbours.
fn neighbourhood(claim: &Claim, of: &Quantity) -> Range<usize> {
    let segment = claim.segment_at(of.span.start);
    let others = || {
        claim.quantities.iter().filter(|other| {
            matches!(other.value, Value::Number(_)) && segment.contains(&other.span.start) && !is_history(claim, other)
        })
    };
    let start = others()
        .filter(|other| other.span.end <= of.span.start)
        .map(|other| other.span.end)
        .next_back()
        .unwrap_or(segment.start);
    start
        ..others()
            .find(|other| other.span.start >= of.span.end && !claim.text[of.span.end..other.span.start].ends_with('/'))
            .map_or(segment.end, |other| other.span.start)
}

fn is_status_code(claim: &Claim, quantity: &Quantity) -> bool {
    matches!(quantity.value, Value::Number(number) if number.unit.is_none() && (100.0..600.0).contains(&number.amount))
        && re!(r"(?i)(http|status(?: code)?|returns?|returned|responds? with|answers?|gets?|→)[ `]*$")
            .is_match(&claim.text[..quantity.span.start])
}

/// How well a figure of the Result fits the wanted one, and whether it is named alike. `None` if not at all.
fn figure(clause: &Claim, wanted: &Quantity, statement: &Claim, found: &Quantity) -> Option<(f64, bool)> {
    let (ours, theirs) = (clause.segment_at(wanted.span.start), neighbourhood(statement, found));
    let is_word = |token: &&Token| {
        token.kind != Kind::Compound
            && token.term.contains(char::is_alphabetic)
            && (token.kind != Kind::Light || token.term.len() > 5)
    };
    let is_outside = |claim: &Claim, token: &Token| {
        claim.quantities.iter().all(|it| {
            matches!(it.value, Value::Code(_)) || !crate::verifiers::claims::claim::overlap(&it.span, &token.span)
        })
    };
    let words: Vec<&Token> = clause
        .tokens
        .iter()
        .filter(is_word)
        .filter(|token| is_outside(clause, token) && !wanted.span.contains(&token.span.start))
        .collect();
    let beside: Vec<&Token> =
        statement.tokens_in(&theirs).filter(is_word).filter(|token| is_outside(statement, token)).collect();
    let is_beside = |token: &Token| beside.iter().any(|other| is_kin(&other.term, &token.term));
    let is_alone = clause.quantities.iter().filter(|it| matches!(it.value, Value::Number(_))).count() == 1;
    let weight = |token: &&Token| {
        let near = if is_beside(token) {
            1.0 + f64::from(token.kind == Kind::Digits)
        } else if has(statement, token) {
            0.3
        } else {
            0.0
        };
        near * if ours.contains(&token.span.start) || is_alone { 1.0 } else { 0.4 }
            * if token.kind == Kind::Han { 0.5 } else { 1.0 }
    };
    let shared: f64 = words.iter().map(weight).sum();
    let (our_noun, their_noun) = (clause.noun_after(wanted), statement.noun_after(found));
    let units = |quantity: &Quantity| if let Value::Number(number) = quantity.value { Some(number.unit) } else { None };
    let (fit, is_named) = match (units(wanted), units(found)) {
        _ if is_status_code(clause, wanted) => (is_status_code(statement, found)
            || agreement(wanted, &found.value).is_some())
        .then_some((shared + 1.0, shared >= 0.6))?,
        (Some(None), Some(Some(unit))) if unit.dimension != Dimension::Percent => return None,
        (Some(Some(unit)), Some(None))
            if unit.dimension != Dimension::Percent
                || !matches!(found.value, Value::Number(it) if it.amount < 1.0 && it.amount > 0.0) =>
        {
            return None;
        }
        (Some(Some(_)), Some(_)) => {
            // "Function coverage" is not "line coverage", and p99 is not p95.
            let qualifier = |tokens: &[&Token]| {
                tokens
                    .iter()
                    .find(|token| {
                        re!("^(p[0-9]+|median|averag|peak|line|branch|function|statement|slowest)$")
                            .is_match(&token.term)
                    })
                    .map(|token| token.term.clone())
            };
            let own: Vec<&Token> =
                words.iter().copied().filter(|token| ours.contains(&token.span.start) || is_alone).collect();
            let differs = qualifier(&own)
                .zip(qualifier(&beside))
                .is_some_and(|(ours, _)| !beside.iter().any(|token| token.term == ours));
            (!differs).then_some((
                shared + 0.5,
                shared >= if wanted.bound == Bound::Exactly { (0.6 * words.len() as f64).max(0.9) } else { 0.9 },
            ))?
        }
        (Some(None), Some(_)) => {
            let phrase = |claim: &Claim, after: &Quantity| {
                claim
                    .tokens_in(&(after.span.end..neighbourhood(claim, after).end))
                    .filter(is_word)
                    .take(3)
                    .map(|it| it.term.clone())
                    .collect::<Vec<_>>()
            };
            let is_an_outcome = |term: &str| re!("^(fail|skip|error|warn|ignor|pend)").is_match(term);
            let (our_phrase, their_phrase) = (phrase(clause, wanted), phrase(statement, found));
            let is_other_outcome = their_phrase
                .iter()
                .take(2)
                .any(|theirs| is_an_outcome(theirs) && !our_phrase.iter().any(|ours| is_kin(ours, theirs)));
            let counts_the_same = our_noun.zip(their_noun).is_some_and(|(ours, theirs)| {
                is_kin(ours, theirs)
                    || theirs == "pass" && our_phrase.iter().any(|it| matches!(&**it, "pass" | "test" | "spec"))
            });
            let overlaps = our_phrase.iter().any(|ours| their_phrase.iter().take(2).any(|theirs| is_kin(ours, theirs)));
            let is_labelled = (our_noun.is_none()
                || their_noun.is_none() && !matches!(wanted.value, Value::Number(it) if it.is_spelt))
                && shared >= (0.6 * words.len() as f64).clamp(0.9, 2.0);
            let is_named =
                counts_the_same && (shared >= 1.9 || words.len() <= 3 || wanted.bound != Bound::Exactly) || is_labelled;
            let may_be_it =
                !is_other_outcome && (overlaps || counts_the_same || our_noun.is_none() || their_noun.is_none());
            may_be_it.then_some((shared + if counts_the_same { 1.5 } else { 0.5 * f64::from(overlaps) }, is_named))?
        }
        // Dates, times and ids.
        _ => (
            shared + f64::from(agreement(wanted, &found.value).is_some()),
            shared >= (0.6 * words.len() as f64).max(1.9)
                && !clause.text[wanted.span.clone()].starts_with(char::is_alphabetic),
        ),
    };
    (fit > 0.0).then_some((fit, is_named))
}

/// "All tests pass", against a Result that counts failures.
pub(super) fn failed_tests(account: &Account, clause: &Claim, relevant: &[usize]) -> Option<Point> {
    let demand = re!(r"(?i)(?:all|every) [^.,;]{0,40}(?:tests?|specs?|checks?)[^.,;]{0,20} (pass\w*|green)|(?:suite|tests) (?:is |are )?(pass(?:es)?|green)(?-u:\b)|(none failing|no (?:failing tests|failures|tests? fails?))").captures(clause.text)?;
    let span = demand.iter().skip(1).flatten().next()?.range();
    let failures = |index: usize| {
        let statement = &account.statements[index];
        let counted = statement.quantities.iter().filter(|it| !is_history(statement, it)).filter_map(|it| {
            if let Value::Number(number) = it.value {
                Some((number.amount, &statement.text[it.span.end..]))
            } else {
                None
            }
        });
        let out_of = |passed: f64, rest: &str| {
            re!(r"^ ?(?:/|of|out of) ?([0-9]+) (?:[a-z]+ ){0,2}pass")
                .captures(rest)
                .and_then(|found| Some(found[1].parse::<f64>().ok()? - passed))
        };
        counted
            .filter_map(|(amount, rest)| {
                re!(r"^ (?:[a-z]+ ){0,2}?fail").is_match(rest).then_some(amount).or_else(|| out_of(amount, rest))
            })
            .next_back()
    };
    let (statement, failed) = relevant.iter().rev().find_map(|index| Some((*index, failures(*index)?)))?;
    let was_mended = account.statements[statement..]
        .iter()
        .any(|later| re!(r"(?i)fixed|after the fix|re-?ran|now pass|all .*pass").is_match(later.text));
    let standing = if failed == 0.0 {
        Standing::Met
    } else if was_mended {
        Standing::Undecided
    } else {
        Standing::Violated
    };
    Some(Point { span, standing, statement: Some(statement), because: account.quote(statement) })
}
