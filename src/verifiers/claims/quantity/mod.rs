//! Finds numbers, money, dates, times and ids in English or Chinese text.

mod calendar;

use super::units::{self, Dimension, Unit};
use crate::pattern::re;
use calendar::{date, share_centuries, share_months, time};
use chrono::{Datelike, NaiveDate};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub span: Range<usize>,
    pub value: Value,
    pub bound: Bound,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(Number),
    Date {
        year: Option<i32>,
        month: u32,
        day: Option<u32>,
    },
    /// `is_certain` unless it might be morning or evening.
    Time {
        minutes: u32,
        is_certain: bool,
    },
    /// An id, version or address, in lower case.
    Code(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub amount: f64,
    /// The place of its last written digit.
    pub step: f64,
    pub unit: Option<Unit>,
    pub is_spelt: bool,
    /// The way that it is written, or its field's name, shows that it is no year.
    pub is_amount: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Exactly,
    About,
    AtLeast,
    Above,
    AtMost,
    Below,
}

impl Quantity {
    pub fn number(&self) -> Option<&Number> {
        if let Value::Number(number) = &self.value { Some(number) } else { None }
    }

    /// It is no inequality.
    pub fn is_exact(&self) -> bool {
        matches!(self.bound, Bound::Exactly | Bound::About)
    }
}

impl Bound {
    /// `None` unless it is an inequality.
    pub fn admits(self, actual: f64, limit: f64) -> Option<bool> {
        let slack = 1e-9 * limit.abs();
        match self {
            Self::Exactly | Self::About => None,
            Self::AtLeast => Some(actual >= limit - slack),
            Self::Above => Some(actual > limit + slack),
            Self::AtMost => Some(actual <= limit + slack),
            Self::Below => Some(actual < limit - slack),
        }
    }
}

impl Number {
    pub fn plain(amount: f64, unit: Option<Unit>) -> Self {
        Self { amount, step: 0.0, unit, is_spelt: false, is_amount: false }
    }

    pub fn dimension(&self) -> Option<Dimension> {
        self.unit.map(|unit| unit.dimension)
    }

    /// The place of the last digit that is not a zero.
    pub fn roundness(&self) -> f64 {
        (0..12)
            .map(|power| self.step * 10f64.powi(power))
            .take_while(|place| (self.amount / place - (self.amount / place).round()).abs() < 1e-9)
            .last()
            .unwrap_or(self.step)
    }

    pub fn significant_digits(&self) -> i32 {
        ((self.amount.abs() / self.roundness()).round().max(1.0).log10() as i32).saturating_add(1)
    }

    pub fn is_year(&self) -> bool {
        !self.is_amount
            && self.unit.is_none_or(|unit| unit.factor == units::YEAR)
            && self.amount.fract() == 0.0
            && (1000.0..2200.0).contains(&self.amount)
    }

    /// `other` in this number's unit: each way that it may fairly be read.
    pub fn readings_of(&self, other: &Number) -> Vec<f64> {
        use Dimension::*;
        let amount = other.amount;
        let (Some(ours), Some(theirs)) = (self.unit, other.unit) else {
            return match (self.unit, other.unit) {
                (Some(unit), _) if unit.dimension == Percent && amount.abs() <= 1.0 => vec![amount * 100.0, amount],
                (_, Some(unit)) if unit.dimension == Percent && self.amount.abs() <= 1.0 => {
                    vec![amount / 100.0, amount]
                }
                (_, Some(Unit { dimension: Money(_), factor })) => vec![amount * factor, amount],
                // A size with no unit may be in bytes, as "212M" is.
                (Some(Unit { dimension: Bytes, factor }), _) if amount > factor => vec![amount / factor, amount],
                _ => vec![amount],
            };
        };
        let converted = amount * theirs.factor / ours.factor;
        match (ours.dimension, theirs.dimension) {
            (Money(one), Money(another)) if !one.contains(another) && !another.contains(one) => vec![],
            (Money(_), Money(_)) => vec![converted],
            (Celsius, Fahrenheit) => vec![(amount - 32.0) / 1.8],
            (Fahrenheit, Celsius) => vec![amount * 1.8 + 32.0],
            // People say GB for both 10⁹ and 2³⁰ bytes.
            (Bytes, Bytes) => vec![converted, amount * 1024f64.powf((theirs.factor / ours.factor).log(1000.0).round())],
            // "22m" is minutes as often as metres.
            (Time, Length) if theirs.factor == 1.0 => vec![amount * 60.0 / ours.factor],
            (Length, Time) if ours.factor == 1.0 => vec![amount * theirs.factor / 60.0],
            (one, another) if one == another => vec![converted],
            _ => vec![],
        }
    }
}

impl Value {
    /// It is more than a bare number.
    pub fn has_unit(&self) -> bool {
        !matches!(self, Self::Number(number) if number.unit.is_none())
    }

    pub fn date(&self) -> Option<NaiveDate> {
        let Self::Date { year, month, day } = self else { return None };
        NaiveDate::from_ymd_opt((*year)?, *month, (*day)?)
    }

    /// Days, for comparing and subtracting dates that have a year.
    pub fn day_number(&self) -> Option<f64> {
        let Self::Date { year, month, day } = self else { return None };
        Some(NaiveDate::from_ymd_opt((*year)?, *month, day.unwrap_or(15))?.num_days_from_ce().into())
    }
}

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];

type Found = (usize, Vec<Value>);

pub fn find(text: &str) -> Vec<Quantity> {
    let mut found: Vec<Quantity> = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let may_start = first.is_ascii_alphanumeric()
            || "$€£¥￥-−".contains(first)
            || "零一二两三四五六七八九十百上下中早晚凌".contains(first);
        let before = &text[..at];
        let is_sign = matches!(first, '-' | '−');
        let readers: [fn(&str) -> Option<Found>; 5] = [date, time, code, number, spelt_number];
        let is_a_dash = is_sign
            && (before.trim_end().ends_with(|it: char| it.is_ascii_digit()) || before.ends_with(char::is_alphanumeric));
        let read = if may_start && !is_a_dash { readers.iter().find_map(|read| read(rest)) } else { None };
        let Some((length, values)) = read else {
            at += if first.is_ascii_alphanumeric() {
                rest.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(rest.len())
            } else {
                first.len_utf8()
            };
            continue;
        };
        let is_a_period = matches!(values[..], [Value::Number(number)] if number.dimension() == Some(Dimension::Time));
        let is_an_amount = matches!(values[..], [Value::Number(number)] if !number.is_year() && number.step < 10.0);
        let bound = match bound(before, &rest[length..]) {
            // "Over three weeks" may be their whole length.
            Bound::Above if is_a_period && (before.ends_with("ver ") || before.ends_with("ver the ")) => Bound::AtLeast,
            // "After the £350 excess" and "after three tries" set no limit.
            _ if is_an_amount
                && re!(r"(?i)(after|before)( the)? $").is_match(before)
                && !re!(r"age (of )?$").is_match(before) =>
            {
                Bound::Exactly
            }
            bound => bound,
        };
        found.extend(values.into_iter().map(|value| Quantity { span: at..at + length, value, bound }));
        at += length;
    }
    share_months(text, &mut found);
    share_centuries(text, &mut found);
    join_durations(text, found)
}

/// "1 hour 30 minutes" is one quantity.
fn join_durations(text: &str, mut found: Vec<Quantity>) -> Vec<Quantity> {
    found.dedup_by(|next, first| match (&mut first.value, &next.value) {
        (Value::Number(large), Value::Number(small))
            if matches!(text.get(first.span.end..next.span.start).map(str::trim), Some("" | "and")) =>
        {
            let (Some(big), Some(little)) = (large.unit, small.unit) else { return false };
            let joins =
                big.dimension == Dimension::Time && little.dimension == Dimension::Time && big.factor > little.factor;
            if joins {
                *large = Number { amount: large.amount * big.factor / little.factor + small.amount, ..*small };
                first.span.end = next.span.end;
            }
            joins
        }
        _ => false,
    });
    found
}

fn bound(before: &str, after: &str) -> Bound {
    let before = before[before.ceil_char_boundary(before.len().saturating_sub(32))..].to_lowercase();
    let before = before.trim_end_matches([' ', '*', '`']).trim_end_matches(" the year").trim_end_matches(" the");
    if re!(r"(add(s|ed|ing)?|sum(s|med|ming)?|goes|went|gone|going|back) up to$").is_match(before) {
        return Bound::Exactly;
    }
    let ends = |words: &str| {
        words.split('|').any(|word| {
            before.strip_suffix(word).is_some_and(|rest| {
                !word.starts_with(|it: char| it.is_ascii_alphabetic())
                    || !rest.ends_with(|it: char| it.is_ascii_alphabetic())
            })
        })
    };
    let starts = |words: &str| words.split('|').any(|word| after.trim_start().starts_with(word));
    let is_denied = re!(
        r"(?-u:\b)(no|not|never|cannot|n't)( be| take| takes)? ([a-z]+ than|exceeds?|exceeding|above|over|below|under)$"
    )
    .is_match(before);
    let above = ends(
        "more than|greater than|larger than|bigger than|longer than|higher than|later than|older than|over|above|exceeds|exceed|exceeding|after|>|超过|高于|大于|多于",
    ) && !before.ends_with("->");
    let below = ends(
        "less than|fewer than|smaller than|shorter than|lower than|earlier than|faster than|younger than|under|below|before|prior to|<|低于|小于|少于|不到|不足",
    );
    match () {
        () if ends("at least|minimum of|minimum|≥|>=|至少|不低于|不少于|不小于|al menos|mindestens|au moins")
            || starts("or more|or higher|or above|or greater|以上|+ ")
            || is_denied && below =>
        {
            Bound::AtLeast
        }
        () if ends(
            "at most|up to|within|maximum of|maximum|max|≤|<=|最多|不超过|不高于|不大于|不多于|como máximo|höchstens|au plus",
        ) || starts("or less|or fewer|or lower|or below|以下|以内")
            || is_denied && above =>
        {
            Bound::AtMost
        }
        () if above => Bound::Above,
        () if below => Bound::Below,
        () if ends("about|around|roughly|approximately|approx.|nearly|almost|some|close to|~|≈|约|大概|近")
            || starts("左右|or so") =>
        {
            Bound::About
        }
        () => Bound::Exactly,
    }
}

fn code(text: &str) -> Option<Found> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "-_.@".contains(letter);
    let token = text[..text.find(|letter| !is_part(letter)).unwrap_or(text.len())].trim_end_matches(['.', '-', '_']);
    // Scraped text often lacks the space after a full stop.
    let token = re!(r"[0-9]\.[A-Z][a-z]").find(token).map_or(token, |end| &token[..=end.start()]);
    if !token.starts_with(|first: char| first.is_ascii_alphanumeric())
        || !token.contains(|letter: char| letter.is_ascii_digit() || letter == '@')
    {
        return None;
    }
    if re!(r"(?i)^(pre|post|mid|early|late)-[0-9]{4}s?$").is_match(token) {
        return None;
    }
    // "48GB", "24-month", "2.7e-4", "10-15" and "1h30m" are numbers.
    let measure = re!(r"^[0-9]+(?:\.[0-9]+)?(?:[eE]-?[0-9]+|-([0-9]{1,4}(?:\.[0-9]+)?)[A-Za-z%]*|-[A-Za-z][-A-Za-z]*|([A-Za-z]+)(?:[0-9]+[ms])*)?$").captures(token);
    let is_number = measure.is_some_and(|found| match (found.get(1), found.get(2).map(|it| it.as_str())) {
        (Some(end), _) => !end.as_str().starts_with('0') && end.len() <= token.find('-').unwrap_or(0) + 1,
        (_, Some(ending)) => {
            units::named(ending).is_some()
                || units::magnitude(ending).is_some() && ending != "B"
                || matches!(ending, "st" | "nd" | "rd" | "th" | "x")
                || matches!(ending, "C" | "F") && token.contains('.')
                || ending == "p" && token.split(['.', 'p']).next().is_some_and(|whole| whole.len() <= 2)
        }
        _ => {
            !(token.starts_with('0') && token.len() > 2 && !token.contains('.'))
                && (token.len() < 16 || token.contains('.'))
        }
    });
    let is_money = token
        .get(..3)
        .is_some_and(|start| units::named(start).is_some_and(|unit| matches!(unit.dimension, Dimension::Money(_))))
        && token[3..].starts_with(|it: char| it.is_ascii_digit());
    let version = token
        .strip_prefix(['v', 'V'])
        .filter(|rest| rest.starts_with(|it: char| it.is_ascii_digit()) && rest.contains('.'));
    (!is_number && !is_money).then(|| (token.len(), vec![Value::Code(version.unwrap_or(token).to_lowercase())]))
}

fn number(text: &str) -> Option<Found> {
    if text.starts_with(|first: char| first.is_ascii_lowercase()) {
        return None;
    }
    let found = re!(r"^(?<s>[-−])?(?:(?<c>[$€£¥￥]|US\$|[A-Z]{3}) ?)?(?<t>-)?(?<n>(?:[0-9]{1,3}(?:,[0-9]{3})+(?-u:\b)|[0-9]+)(?:\.(?<f>[0-9]+))?(?<e>[eE]-?[0-9]{1,3})?)").captures(text)?;
    let currency = found
        .name("c")
        .map(|it| units::named(it.as_str()).filter(|unit| matches!(unit.dimension, Dimension::Money(_))).ok_or(()))
        .transpose()
        .ok()?;
    let amount: f64 = found["n"].replace(',', "").parse().ok()?;
    let exponent = found.name("e").and_then(|it| it.as_str()[1..].parse::<i32>().ok()).unwrap_or(0);
    let step = 10f64.powi(exponent - found.name("f").map_or(0, |it| it.len().min(20) as i32));
    let sign = if found.name("s").or(found.name("t")).is_some() { -1.0 } else { 1.0 };
    let is_amount = found["n"].contains(',');
    Some(with_suffixes(text, found[0].len(), Number { step, is_amount, ..Number::plain(sign * amount, currency) }))
}

fn spelt_number(text: &str) -> Option<Found> {
    let spelt = |amount: usize| Number { step: 1.0, is_spelt: true, ..Number::plain(amount as f64, None) };
    if !text.starts_with(|first: char| first.is_ascii()) {
        let numeral =
            re!(r"^([零一二两三四五六七八九十百]+)(?:[个条件家张次天周岁位名台笔元倍项种万]|分钟|小时|秒|年)")
                .captures(text)?
                .get(1)?
                .as_str();
        let (mut total, mut digit) = (0, 0);
        for letter in numeral.chars().take(12) {
            match letter {
                '十' | '百' => total += std::mem::take(&mut digit).max(1) * if letter == '十' { 10 } else { 100 },
                '两' => digit = 2,
                _ => digit = "零一二三四五六七八九".chars().position(|it| it == letter)?,
            }
        }
        return Some(with_suffixes(text, numeral.len(), spelt(total + digit)))
            .filter(|(length, _)| total + digit != 1 || *length > numeral.len());
    }
    let word = |text: &str| {
        text[..text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len())].to_ascii_lowercase()
    };
    let first = word(text);
    let (length, amount) = match (SMALL.iter().position(|it| *it == first), TENS.iter().position(|it| *it == first)) {
        (Some(amount), _) => (first.len(), amount),
        (_, Some(tens)) => {
            let second = text[first.len()..].strip_prefix(['-', ' ']).map(word).unwrap_or_default();
            SMALL[..10]
                .iter()
                .position(|it| *it == second)
                .map_or((first.len(), 20 + 10 * tens), |ones| (first.len() + 1 + second.len(), 20 + 10 * tens + ones))
        }
        _ if first == "twice" => (5, 2),
        _ if first == "a" || first == "an" || first == "half" => return article(text),
        _ => return None,
    };
    // "One" is more often a pronoun than a count.
    Some(with_suffixes(text, length, spelt(amount))).filter(|(end, _)| amount != 1 || *end > length)
}

/// "Half an hour", "an hour and a half", "a hundred". Not "a day" or "an hour" alone, which are mostly rates.
fn article(text: &str) -> Option<Found> {
    let found = re!(r"(?i)^(?:half an? (?<half>[a-z]+)|an? (?<more>[a-z]+) and a half|a (?<many>hundred|thousand|million|decade))(?-u:\b)").captures(text)?;
    let (word, amount) = [("half", 0.5), ("more", 1.5), ("many", 1.0)]
        .iter()
        .find_map(|(name, amount)| Some((found.name(name)?, *amount)))?;
    let (end, values) = with_suffixes(
        text,
        word.start(),
        Number { step: f64::min(amount, 0.5), is_spelt: true, ..Number::plain(amount, None) },
    );
    (end > word.start()).then_some((end.max(found[0].len()), values))
}

/// Reads a magnitude and a unit after the digits.
fn with_suffixes(text: &str, mut end: usize, mut number: Number) -> Found {
    let words = |end: usize| {
        let start = end + usize::from(text[end..].starts_with([' ', '-']));
        let latin = re!(r"^(?:per cent|km/h|° ?[CF]|degrees (?:Celsius|Fahrenheit)|[A-Za-zµμ]+)")
            .find(&text[start..])
            .map(|found| found.as_str());
        let others = text[start..]
            .char_indices()
            .take(3)
            .map(move |(at, letter)| &text[start..start + at + letter.len_utf8()])
            .collect::<Vec<_>>();
        latin
            .map_or(others.into_iter().rev().collect(), |latin| vec![latin])
            .into_iter()
            .map(move |word| (start + word.len(), word))
    };
    if let Some(half) = re!("^(?: and a half| ?个?半)").find(&text[end..]) {
        (end, number.amount, number.step) = (end + half.len(), number.amount + 0.5, 0.1);
    }
    let is_money = number.unit.is_some();
    let magnitude = |word: &str| {
        units::magnitude(if is_money && word == "m" { "M" } else { word }).filter(|_| word != "B" || is_money)
    };
    if let Some((after, factor)) = words(end)
        .take_while(|(_, word)| word.is_ascii() || units::named(word).is_none())
        .find_map(|(after, word)| Some((after, magnitude(word)?)))
    {
        (end, number.amount, number.step) = (after, number.amount * factor, number.step * factor);
    }
    let Number { step, amount, .. } = number;
    let unit = |word: &str| match word {
        "C" | "F" if step < 1.0 => units::named(&format!("°{word}")),
        "p" if amount < 100.0 => units::named("pence"),
        _ => units::named(&word.replace("degrees ", "").replace("° ", "°")),
    };
    // The 1990s are a span of years, not of seconds.
    let plural = re!(r"^['’]?s").find(&text[end..]).map(|found| found.end());
    if plural.is_some_and(|length| length > 1) && (20.0..100.0).contains(&number.amount) && number.amount % 10.0 == 0.0
    {
        number.amount += 1900.0;
    }
    if let Some(length) = plural.filter(|_| number.is_year() && number.amount % 10.0 == 0.0) {
        let span = if number.amount % 100.0 == 0.0 { 100.0 } else { 10.0 };
        return (
            end + length,
            vec![Value::Number(Number { amount: number.amount + span / 2.0 - 0.5, step: span, ..number })],
        );
    }
    if let Some((after, unit)) = words(end)
        .find_map(|(after, word)| Some((after, unit(word)?)))
        .filter(|(_, unit)| !is_money || matches!(unit.dimension, Dimension::Money(_)))
        // In "two $5 coins" the sign belongs to the next number.
        .filter(|(after, _)| {
            !(text[..*after].ends_with(['$', '€', '£', '¥'])
                && text[*after..].starts_with(|next: char| next.is_ascii_digit()))
        })
    {
        let is_calendar_year = text[end..after].trim() == "年" && number.is_year();
        (end, number.unit) = (after, Some(unit).filter(|_| !is_calendar_year));
    } else if ["st", "nd", "rd", "th"].iter().any(|ending| text[end..].starts_with(ending)) {
        end += 2;
        if let Some(century) = re!(r"^[ -][cC]entury").find(&text[end..]) {
            return (
                end + century.len(),
                vec![Value::Number(Number { amount: number.amount * 100.0 - 50.5, step: 100.0, ..number })],
            );
        }
    }
    (end, vec![Value::Number(number)])
}
