//! Weekly hours: "open Monday to Friday, 9 to 5" must hold on each of those days.

use super::{State, certain};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::compare::agreement;
use crate::verifiers::claims::corpus::{Corpus, Field, Passage};
use crate::verifiers::claims::quantity::{Quantity, Value};
use crate::verifiers::claims::text::is_negated;
use crate::verifiers::claims::{Check, Citation};
use std::ops::Range;

/// One bit for each day, from Monday.
type Days = u8;

const WEEK: Days = 0b111_1111;
const NAMES: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

struct Mention {
    span: Range<usize>,
    days: Days,
}

/// The sets of days in a text. A list of days is one set.
fn mentions(text: &str) -> Vec<Mention> {
    let words = re!(concat!(
        r"(?i)(?-u:\b)(?:(?<day>(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)|^(?:mon|tue|wed|thu|fri|sat|sun)$)",
        r"|(?<work>weekdays?)|(?<end>weekends?)|(?:seven|7) days(?: a| per| of the) week|every ?day(?: of the week)?|daily|all week)(?-u:\b)",
    ));
    let mut found: Vec<Mention> = Vec::new();
    let mut last_day: Option<usize> = None;
    for word in words.captures_iter(text) {
        let (span, day) = (
            word.get_match().range(),
            word.name("day").and_then(|day| NAMES.iter().position(|name| day.as_str()[..3].eq_ignore_ascii_case(name))),
        );
        let days: Days = match day {
            Some(day) => 1 << day,
            None if word.name("work").is_some() => 0b1_1111,
            None if word.name("end").is_some() => 0b110_0000,
            None => WEEK,
        };
        let joint = found.last().map_or("", |last| &text[last.span.end..span.start]);
        match (found.last_mut(), last_day.zip(day)) {
            (Some(last), Some((from, to))) if re!(r"(?i)^\s*(to|through|thru|until|[-–—_])\s*$").is_match(joint) => {
                last.days |= (0..=(to + 7 - from) % 7).fold(0, |days: Days, step| days | 1u8 << ((from + step) % 7));
                last.span.end = span.end;
            }
            (Some(last), _) if last.days != WEEK && re!(r"^(,|,? and|,? &|/) ?$").is_match(joint) => {
                (last.days, last.span.end) = (last.days | days, span.end);
            }
            _ => found.push(Mention { span, days }),
        }
        last_day = day;
    }
    found
}

fn days_of(field: &Field) -> Days {
    match &mentions(&field.key.replace('_', "-"))[..] {
        [only] if only.span.len() == field.key.len() => only.days,
        _ => 0,
    }
}

pub fn is_schedule(passage: &Passage) -> bool {
    let has_hours = |datum: &&super::super::corpus::Datum| matches!(datum.value, Value::Time { .. });
    passage.data.iter().filter(has_hours).filter_map(|datum| datum.field).any(|at| days_of(&passage.fields[at]) != 0)
}

struct Week<'c> {
    index: usize,
    passage: &'c Passage,
}

impl Week<'_> {
    fn field(&self, day: usize) -> Option<usize> {
        self.passage.fields.iter().position(|field| days_of(field) >> day & 1 == 1)
    }

    fn hours(&self, day: usize) -> Vec<&Value> {
        let field = self.field(day);
        let data = self.passage.data.iter().filter(|datum| field.is_some() && datum.field == field);
        data.map(|datum| &datum.value).filter(|value| matches!(value, Value::Time { .. })).collect()
    }

    /// Hours that end when they start are how many systems write a day off.
    fn is_open(&self, day: usize) -> bool {
        !matches!(&self.hours(day)[..], [] | [Value::Time { minutes: 0, .. }, Value::Time { minutes: 0, .. }])
    }

    /// The first of the days on which `holds` does not.
    fn exception(&self, days: Days, holds: impl Fn(usize) -> bool) -> Option<Citation> {
        let day = (0..7).find(|day| days >> day & 1 == 1 && !holds(*day))?;
        Some(Citation { passage: self.index, field: self.field(day) })
    }
}

pub fn check(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Vec<State> {
    let mentions = mentions(claim.text);
    if mentions.is_empty() || !re!(r"(?i)open|clos|hours|operat|[0-9] ?[ap]\.?m|[0-9]:[0-9]").is_match(claim.text) {
        return vec![];
    }
    let mut schedules = relevant
        .iter()
        .copied()
        .chain(0..corpus.passages.len().min(200))
        .filter(|index| is_schedule(&corpus.passages[*index]));
    let Some(index) = schedules.next().filter(|first| schedules.all(|other| other == *first)) else { return vec![] };
    let week = Week { index, passage: &corpus.passages[index] };
    // "Every day, and until ten on Fridays" says nothing of Friday in its first half.
    let own_days = |mention: &Mention| {
        let narrower = mentions.iter().filter(|other| other.days.count_ones() < mention.days.count_ones());
        narrower.fold(mention.days, |days, other| days & !other.days)
    };
    let mut states = Vec::new();
    for mention in &mentions {
        let before = &claim.text[claim.segment_at(mention.span.start).start..mention.span.start];
        let says_closed = re!(r"(?i)(closed|except)(?-u:\b)[^0-9]{0,16}$").is_match(before)
            || is_negated(before)
            || re!(r"(?i)^(?::|,? (?:when it |it |which )?(?:is|are)) closed")
                .is_match(&claim.text[mention.span.end..]);
        let is_about_hours = says_closed || re!(r"(?i)open|hours|operat|[0-9]").is_match(claim.text);
        let exception = week.exception(own_days(mention), |day| week.is_open(day) != says_closed);
        let check = exception.map_or(Check::Follows(Citation { passage: index, field: None }), Check::Contradicted);
        states.extend(is_about_hours.then(|| certain(mention.span.clone(), check)));
    }
    if re!(r"(?i)var(y|ie)|rang(e|ing)|depend|most|usually|generally|typically|as (early|late)").is_match(claim.text) {
        return states;
    }
    let times: Vec<&Quantity> = claim.quantities.iter().filter(|it| matches!(it.value, Value::Time { .. })).collect();
    // Hours may stand before their days or after them.
    let fault = |days_first: bool| {
        times.iter().find_map(|time| {
            let (before, after) = (
                mentions.iter().rfind(|it| it.span.end <= time.span.start),
                mentions.iter().find(|it| it.span.start >= time.span.end),
            );
            let days = own_days(if days_first { before.or(after) } else { after.or(before) }?);
            let is_kept = |day: usize| week.hours(day).iter().any(|hour| agreement(time, hour).is_some());
            Some(certain(time.span.clone(), Check::Contradicted(week.exception(days, is_kept)?)))
        })
    };
    match fault(true).filter(|_| fault(false).is_some()) {
        Some(fault) => states.push(fault),
        None => states.extend(
            times
                .iter()
                .map(|time| certain(time.span.clone(), Check::Stated(Citation { passage: index, field: None }))),
        ),
    }
    states
}
