//! Chooses the few passages that bear on a claim, and puts them into words for the entailment model.

use super::claim::Claim;
use super::compare::{agreement, within_bound};
use super::corpus::{Content, Corpus, Field, Form, Passage};
use super::quantity::{self, Bound, Quantity, Value};
use super::states::State;
use super::text::{self, Token, is_kin};
use super::{rows, units};
use crate::verifiers::words::split;

const MAX_PASSAGES: usize = 4;
const CLOSE_WORDS: usize = 110;
const WIDE_WORDS: usize = 170;

/// Greedily, each adding most of the claim's terms that the others lack. `cited` come first.
pub fn choose(corpus: &Corpus, claim: &Claim, relevant: &[usize], cited: impl Iterator<Item = usize>) -> Vec<usize> {
    let named = rows::named(corpus, claim, relevant);
    let relevant: Vec<usize> = relevant.iter().copied().filter(|it| !rows::is_bystander(corpus, &named, *it)).collect();
    let mut chosen: Vec<usize> = Vec::new();
    for index in relevant.first().copied().into_iter().chain(cited).chain(named) {
        if !chosen.contains(&index) && chosen.len() < MAX_PASSAGES {
            chosen.push(index);
        }
    }
    while chosen.len() < MAX_PASSAGES {
        let is_open = |term: &str| !chosen.iter().any(|index| corpus.passages[*index].has(term));
        let gain = |index: usize| {
            let adds = claim
                .content()
                .filter(|token| is_open(&token.term) && corpus.passages[index].terms.contains(&token.term));
            // A neighbouring sentence is likelier to be about the same thing.
            adds.map(|token| corpus.rarity(&token.term)).sum::<f64>()
                * if chosen.iter().any(|other| other.abs_diff(index) == 1) { 1.5 } else { 1.0 }
        };
        let best =
            relevant.iter().rev().map(|index| (*index, gain(*index))).max_by(|one, other| one.1.total_cmp(&other.1));
        let Some((index, _)) = best.filter(|(_, gain)| *gain > 0.0) else { break };
        chosen.push(index);
    }
    chosen
}

pub struct Writer<'a> {
    pub corpus: &'a Corpus,
    pub claim: &'a Claim<'a>,
    /// Values that were matched are written as the claim has them, since the model is poor at numbers.
    pub values: &'a [State],
}

impl Writer<'_> {
    /// The chosen passages, with only the fields that the claim touches.
    pub fn close(&self, chosen: &[usize]) -> String {
        let leaning = chosen.iter().take(1).filter(|first| text::leans_back(&self.corpus.passages[**first].text));
        self.join(chosen.iter().copied().chain(leaning.filter_map(|first| first.checked_sub(1))), CLOSE_WORDS, false)
    }

    /// The same with all their fields, and then their neighbours and the next best, for what is said in other words.
    pub fn wide(&self, chosen: &[usize], relevant: &[usize]) -> String {
        let named = rows::named(self.corpus, self.claim, relevant);
        let is_prose = |index: &usize| self.corpus.passages.get(*index).is_some_and(|it| it.form == Form::Sentence);
        let neighbours = chosen.iter().take(2).filter(|it| is_prose(it)).flat_map(|it| [it.saturating_sub(1), it + 1]);
        let others = neighbours.filter(is_prose).chain(relevant.iter().copied().take(12));
        let others = others.filter(|index| !rows::is_bystander(self.corpus, &named, *index));
        let mut words = self.join(chosen.iter().copied().chain(others), WIDE_WORDS, true);
        for passage in self.corpus.passages.iter().filter(|it| matches!(it.form, Form::Failure | Form::Nothing)).take(3)
        {
            let (call, end) =
                (&passage.setting.call, if passage.form == Form::Failure { "failed" } else { "found nothing" });
            words += &format!(" My attempt to {call} {end}.");
        }
        words
    }

    fn join(&self, passages: impl Iterator<Item = usize>, mut room: usize, in_full: bool) -> String {
        let mut parts: Vec<(usize, String)> = Vec::new();
        for index in passages {
            if parts.iter().any(|(known, _)| *known == index) {
                continue;
            }
            let share = if parts.is_empty() { room * 3 / 4 } else { room / 2 };
            let words = self.passage(index, if in_full { share } else { 0 });
            let length = length(&words);
            if length <= room || parts.is_empty() {
                room = room.saturating_sub(length);
                parts.push((index, words));
            }
        }
        let first = parts.first().map(|(index, _)| &self.corpus.passages[*index]);
        let is_said = |term: String| self.claim.content().any(|token| token.term == term);
        let call = first.map(|first| &first.setting.call).filter(|call| text::terms(call).any(is_said));
        parts.sort();
        call.map(|call| format!("Result of {call}:"))
            .into_iter()
            .chain(parts.into_iter().map(|(_, words)| words))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// A sentence, or a record's fields that the claim touches and others while there is `room`.
    pub fn passage(&self, index: usize, mut room: usize) -> String {
        let (passage, claim) = (&self.corpus.passages[index], self.claim);
        let title = &passage.setting.title;
        if passage.form != Form::Record || !passage.text.is_empty() && passage.fields.iter().all(|it| it.key.len() == 1)
        {
            let names_it = claim.text.contains(title.as_str()) && !passage.text.contains(title.as_str());
            let sentence = self.with_the_claims_times(&passage.text);
            return if names_it { format!("{title}: {sentence}") } else { sentence };
        }
        let name = passage.name.map(|name| &passage.fields[name]);
        let subject = match name {
            Some(name) if crate::pattern::re!("(?i)^(name|title|id)$").is_match(&name.key) => name.text.clone(),
            Some(name) => format!("{} {}", split(&name.key).join(" "), name.text),
            None => title.clone(),
        };
        let touches = |at: usize, field: &Field| {
            let shares = |token: &Token| {
                field.key_terms.iter().chain(&field.terms).any(|term| is_kin(term, &token.term))
                    && !name.is_some_and(|name| name.terms.contains(&token.term))
            };
            claim.tokens.iter().any(shares) || self.cited(index, at).next().is_some()
        };
        let fields = || {
            passage.fields.iter().enumerate().filter(|(at, field)| Some(*at) != passage.name && !field.key.is_empty())
        };
        if !fields().any(|(at, field)| touches(at, field)) {
            room = room.max(CLOSE_WORDS / 3);
        }
        let mut sentences = Vec::new();
        for (at, field) in fields() {
            let sentence = field_in_words(field, &self.value(passage, index, at), &subject);
            let length = length(&sentence);
            if touches(at, field) && sentences.len() < 12 || length <= room {
                room = room.saturating_sub(length);
                sentences.push(sentence);
            }
        }
        if sentences.is_empty() {
            passage.fields.iter().map(|field| &*field.text).take(12).collect::<Vec<_>>().join(", ")
        } else {
            sentences.join(" ")
        }
    }

    /// The model takes "19:00" to contradict "7 pm".
    fn with_the_claims_times(&self, sentence: &str) -> String {
        let is_a_time = |it: &&Quantity| {
            matches!(it.value, Value::Time { .. }) && self.values.iter().any(|state| state.span == it.span)
        };
        let (mut rewritten, mut from) = (String::new(), 0);
        for theirs in quantity::find(sentence) {
            let mut ours = self.claim.quantities.iter().filter(is_a_time);
            if let Some(ours) = ours.find(|it| from <= theirs.span.start && agreement(it, &theirs.value).is_some()) {
                rewritten.extend([&sentence[from..theirs.span.start], &self.claim.text[ours.span.clone()]]);
                from = theirs.span.end;
            }
        }
        rewritten + &sentence[from..]
    }

    /// The claim's quantities that this field was found to support.
    fn cited(&self, passage: usize, field: usize) -> impl Iterator<Item = &Quantity> {
        let is_cited = move |state: &&State| {
            state.check.support().is_some_and(|it| it.passage == passage && it.field == Some(field))
        };
        self.values
            .iter()
            .filter(is_cited)
            .filter_map(|state| self.claim.quantities.iter().find(|it| it.span == state.span))
    }

    fn value(&self, passage: &Passage, index: usize, at: usize) -> String {
        let own = passage.fields[at].text.replace('_', " ").split_whitespace().take(60).collect::<Vec<_>>().join(" ");
        let data = || passage.data.iter().filter(|datum| datum.field == Some(at));
        let same: Vec<&str> = (self.cited(index, at))
            .filter(|it| data().any(|datum| agreement(it, &datum.value).is_some()))
            .map(|it| &self.claim.text[it.span.clone()])
            .collect();
        if !same.is_empty() && !crate::pattern::re!(r"\p{L}{2}").is_match(&own) {
            return same.join(", ");
        }
        let bound = self.cited(index, at).find(|it| data().any(|datum| within_bound(it, &datum.value) == Some(true)));
        let side = |bound| if matches!(bound, Bound::Above | Bound::AtLeast) { "over" } else { "under" };
        bound.map_or(own.clone(), |it| {
            format!("{own}, which is {} {}", side(it.bound), &self.claim.text[it.span.clone()])
        })
    }
}

/// In words, or as much Chinese as takes the model as long.
fn length(text: &str) -> usize {
    text.split(' ').count() + text.chars().filter(|letter| text::is_han(*letter)).count() * 2 / 3
}

fn field_in_words(field: &Field, value: &str, subject: &str) -> String {
    let mut words = split(&field.key);
    // The value already has its unit where it is written as the claim has it.
    if words.len() > 1 && value != field.text && words.last().is_some_and(|last| units::named(last).is_some()) {
        words.pop();
    }
    let key = words.join(" ");
    let (of, owner) = if subject.is_empty() { (String::new(), "It") } else { (format!(" of {subject}"), subject) };
    let is_a_participle = key.ends_with(" by") || key.ends_with("ed") && !key.contains(' ') || key == "born";
    match field.content {
        Content::Flag(flag)
            if is_a_participle || key.ends_with("able") || key.starts_with("is ") || key == "active" =>
        {
            format!("{owner} is {}{}.", if flag { "" } else { "not " }, key.trim_start_matches("is "))
        }
        Content::Flag(flag) => {
            format!("{owner} {} {}.", if flag { "has" } else { "does not have" }, key.trim_start_matches("has "))
        }
        Content::Null => format!("The {key}{of} is not recorded."),
        _ if key == "died" => format!("{owner} died {value}."),
        _ if is_a_participle => format!("{owner} was {key} {value}."),
        _ if value == "0" && crate::pattern::re!("stock|on hand|inventory|库存").is_match(&key) => {
            format!("The {key}{of} is 0. It is out of stock.")
        }
        _ if value == "0" && key.ends_with('s') => format!("{owner} has no {key}."),
        Content::List(2..) => format!("The {key}{of} are {value}."),
        _ => format!("The {key}{of} is {value}."),
    }
}
