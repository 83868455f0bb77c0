//! Reduces prose and identifiers to stems that can be compared.

use rust_stemmers::{Algorithm, Stemmer};
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can could did do does each for from \
     had has have having he her here him his how i if in into is it its itself just may me might more most must my no nor not of off on \
     once only or other our out over own per same shall she should so some such than that the their them then there these they this \
     those through to too under until up us very was we were what when where which while who whom whose why will with would yet you your"
        .split(' ')
        .collect()
});

pub fn is_stop_word(lower: &str) -> bool {
    STOP_WORDS.contains(lower)
}

pub fn stem(lower: &str) -> String {
    static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    STEMMER.stem(lower).into_owned()
}

/// Lower-case words, with `parseHTTPDate` and `parse_date` taken apart.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let mut start = 0;
        for at in 1..letters.len() {
            let (before, this) = (letters[at - 1], letters[at]);
            let ends_acronym =
                before.is_uppercase() && letters.get(at + 1).is_some_and(|next| next.is_lowercase()) && at - start > 1;
            if this.is_uppercase() && (!before.is_uppercase() || ends_acronym) {
                words.push(letters[start..at].iter().collect::<String>().to_lowercase());
                start = at;
            }
        }
        words.push(letters[start..].iter().collect::<String>().to_lowercase());
    }
    words
}

/// The stems of the words that carry meaning.
pub fn terms(text: &str) -> BTreeSet<String> {
    split(text).iter().filter(|word| word.len() > 1 && !is_stop_word(word)).map(|word| stem(word)).collect()
}

/// Whether `word` stands in `text` with no letter, digit or underscore beside it.
pub fn has_identifier(text: &str, word: &str) -> bool {
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    !word.is_empty()
        && text
            .match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
}

/// The start of a text, on one line.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let text = text.trim();
    let start = text[..text.floor_char_boundary(bytes)].split_whitespace().collect::<Vec<_>>().join(" ");
    if text.len() > bytes { start + "…" } else { start }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
