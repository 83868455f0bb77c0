//! Chooses the few passages that bear on a claim, and puts them into words for the entailment model.

use super::claim::Claim;
use super::corpus::{Content, Corpus, Field, Form, Passage};
use super::text::is_kin;
use crate::verifiers::words::split;

const MAX_PASSAGES: usize = 4;
const MAX_WORDS: usize = 120;

/// Greedily, each adding most of the claim's terms that the others lack. `cited` come first.
pub fn choose(corpus: &Corpus, claim: &Claim, relevant: &[usize], cited: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();
    for index in relevant.first().copied().into_iter().chain(cited) {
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

/// The best passage alone, since the model is easily distracted, and then all the chosen ones.
pub fn premises(corpus: &Corpus, claim: &Claim, chosen: &[usize]) -> Vec<String> {
    let Some(first) = chosen.first() else { return vec![] };
    let mut together: Vec<(usize, String)> = Vec::new();
    let mut room = MAX_WORDS;
    // A sentence that starts with "It" needs the one before.
    let leans_back = crate::pattern::re!(r"^(It|He|She|They|This|That|These|His|Her|Its|Their)(?-u:\b)")
        .is_match(&corpus.passages[*first].text);
    let before = first
        .checked_sub(1)
        .filter(|before| leans_back && !chosen.contains(before) && corpus.passages[*before].form == Form::Sentence);
    for index in chosen.iter().copied().chain(before) {
        let words = in_words(&corpus.passages[index], claim, if chosen.len() == 1 { room } else { 0 });
        let length = words.split(' ').count();
        if length <= room || together.is_empty() {
            room = room.saturating_sub(length);
            together.push((index, words));
        }
    }
    together.sort();
    let mut premises = vec![
        in_words(&corpus.passages[*first], claim, 0),
        together.into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(" "),
    ];
    premises.dedup();
    premises
}

/// A record's fields that the claim touches, and others while there is `room`.
pub fn in_words(passage: &Passage, claim: &Claim, mut room: usize) -> String {
    let title = &passage.setting.title;
    if passage.form != Form::Record {
        let names_it = claim.text.contains(title.as_str()) && !passage.text.contains(title.as_str());
        return if names_it { format!("{title}: {}", passage.text) } else { passage.text.clone() };
    }
    let is_name = |field: &&Field| crate::pattern::re!(r"(?i)^(name|title)$").is_match(&field.key);
    let name = passage.fields.iter().find(is_name);
    let subject = name.map_or(title, |field| &field.text);
    let touches = |index: usize, field: &Field| {
        let shares = |token: &super::text::Token| {
            field.key_terms.iter().chain(&field.terms).any(|term| is_kin(term, &token.term))
                && !name.is_some_and(|name| name.terms.contains(&token.term))
        };
        let has_a_value = passage.data.iter().any(|datum| {
            datum.field == Some(index)
                && claim.quantities.iter().any(|it| super::values::agreement(it, &datum.value).is_some())
        });
        claim.tokens.iter().any(shares) || has_a_value
    };
    let fields = || passage.fields.iter().enumerate().filter(|(_, field)| !is_name(field) && !field.key.is_empty());
    if !fields().any(|(index, field)| touches(index, field)) {
        room = room.max(MAX_WORDS / 2);
    }
    let mut sentences = Vec::new();
    for (index, field) in fields() {
        let sentence = field_in_words(field, subject);
        let length = sentence.split(' ').count();
        if touches(index, field) && sentences.len() < 12 || length <= room {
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

fn field_in_words(field: &Field, subject: &str) -> String {
    let key = split(&field.key).join(" ");
    let value = field.text.replace('_', " ").split_whitespace().take(60).collect::<Vec<_>>().join(" ");
    let (of, owner) = if subject.is_empty() { (String::new(), "It") } else { (format!(" of {subject}"), subject) };
    match field.content {
        Content::Flag(true) => format!("{owner} has {key}."),
        Content::Flag(false) => format!("{owner} does not have {key}."),
        Content::Null => format!("The {key}{of} is not recorded."),
        _ if key.ends_with(" by") || key.ends_with("ed") && !key.contains(' ') || key == "born" => {
            format!("{owner} was {key} {value}.")
        }
        Content::List(2..) => format!("The {key}{of} are {value}."),
        _ => format!("The {key}{of} is {value}."),
    }
}
