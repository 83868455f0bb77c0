//! Finds the periods in a prompt. "Between March and May 2026" is one.

use super::tokens::{Kind, Token};
use super::vocabulary::Class;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Period {
    pub tokens: Range<usize>,
    /// It has a year.
    pub complete: bool,
}

pub fn find(tokens: &[Token]) -> Vec<Period> {
    let mut periods = Vec::new();
    let mut index = 0;
    while index < tokens.len() {
        if !anchors(tokens, index) {
            index += 1;
            continue;
        }
        let floor = periods.last().map_or(0, |last: &Period| last.tokens.end);
        let mut start = index;
        while start > floor && leads_in(tokens, start - 1) {
            start -= 1;
        }
        let is_range = start > floor && tokens[start - 1].folded == "between";
        let mut end = index + 1;
        while let Some(next) = continuation(tokens, end, is_range) {
            end = next;
        }
        let complete = tokens[start..end].iter().any(has_year);
        if start > floor && tokens[start - 1].is(Class::Preposition) {
            start -= 1;
        }
        periods.push(Period { tokens: start..end, complete });
        index = end;
    }
    periods
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year: u32| (1500..2200).contains(&year))
}

fn has_year(token: &Token) -> bool {
    token.kind == Kind::Number && is_year(token.text) || is_written_date(token)
}

/// `2026-04`, `09/02/2026`, `2026-W14`, `FY26`, `Mar-2026`; not `INV-2026-0193`.
fn is_written_date(token: &Token) -> bool {
    if !matches!(token.kind, Kind::Id | Kind::Number) {
        return false;
    }
    if let Some(year) = token.folded.strip_prefix("fy") {
        return year.trim_start_matches('-').starts_with(|digit: char| digit.is_ascii_digit());
    }
    let date =
        token.folded.split_once('t').filter(|(_, time)| time.contains(':')).map_or(&*token.folded, |(date, _)| date);
    let parts: Vec<&str> = date.split(['-', '/', '.']).collect();
    let is_part = |part: &&str| {
        let digits = part.trim_start_matches(['q', 'w', 'h']);
        let is_month = || {
            "january february march april may june july august september october november december"
                .split(' ')
                .any(|month| part.len() >= 3 && month.starts_with(part))
        };
        is_year(part) || (1..=2).contains(&digits.len()) && digits.parse::<u8>().is_ok() || is_month()
    };
    let is_decimal = token.kind == Kind::Number && parts.len() == 2;
    (2..=3).contains(&parts.len()) && !is_decimal && parts.iter().any(|part| is_year(part)) && parts.iter().all(is_part)
}

fn is_month(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    let next = tokens.get(index + 1);
    let previous = index.checked_sub(1).map(|before| &tokens[before]);
    if !token.is(Class::Month) || token.possessive && next.is_none() {
        return false;
    }
    if next.is_some_and(|next| next.kind == Kind::Number) {
        return true;
    }
    let is_name_part = |other: &Token| other.is_capitalised() && other.classes.is_empty();
    let is_verb = token.is(Class::Auxiliary) && (index == 0 || !token.is_capitalised());
    let is_subject = previous.is_some_and(|before| before.is(Class::Auxiliary));
    !is_verb
        && !is_subject
        && !next.is_some_and(is_name_part)
        && !previous.is_some_and(|it| index > 1 && is_name_part(it))
}

/// Whether a period surely includes this token.
fn anchors(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    let previous = index.checked_sub(1).map(|before| &tokens[before]);
    let next = tokens.get(index + 1);
    if previous.is_some_and(|before| before.is(Class::Label)) {
        return false;
    }
    if token.kind == Kind::Number && is_year(token.text) {
        let introduces = |before: &Token| before.is_any(&[Class::Preposition, Class::Period, Class::Determiner]);
        let is_amount = next.is_some_and(|next| next.is(Class::Currency));
        return !is_amount
            && previous.is_none_or(|before| introduces(before) || before.possessive || before.is_mark("(,"));
    }
    let is_placed = previous.is_some_and(|before| before.is_any(&[Class::RelativeTime, Class::Ordinal]))
        || next.is_some_and(|next| next.kind == Kind::Number)
        || token.kind == Kind::Id;
    is_month(tokens, index)
        || is_written_date(token)
        || token.is(Class::LoneTime)
        || token.is(Class::Period) && is_placed
}

fn is_day_number(token: &Token) -> bool {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| token.folded.strip_suffix(ending));
    digits.unwrap_or(&token.folded).split('-').all(|day| day.parse().is_ok_and(|day: u8| day <= 53))
}

fn leads_in(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    let joins_days = matches!(&*token.folded, "and" | "to" | "of") && index > 0 && is_day_number(&tokens[index - 1]);
    let is_article = token.folded == "the" && index > 0 && tokens[index - 1].is(Class::Preposition);
    is_day_number(token) || token.is_any(&[Class::RelativeTime, Class::Ordinal]) || joins_days || is_article
}

/// Where the period ends if it goes on at `index`.
fn continuation(tokens: &[Token], index: usize, is_range: bool) -> Option<usize> {
    let is_part = |at: usize| {
        tokens.get(at).is_some_and(|token| {
            has_year(token)
                || is_day_number(token)
                || is_month(tokens, at)
                || token.is(Class::Period) && !token.is_plural()
        })
    };
    let token = tokens.get(index)?;
    if is_part(index) {
        return Some(index + 1);
    }
    let links = matches!(&*token.folded, "of" | "to" | "through" | "until" | "in" | "," | "." | "-" | "–")
        || is_range && token.folded == "and";
    let next = index + 1 + usize::from(tokens.get(index + 1).is_some_and(|next| next.folded == "the"));
    (links && is_part(next)).then_some(next + 1)
}
