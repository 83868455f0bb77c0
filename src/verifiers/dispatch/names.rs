//! Finds the proper names in a prompt.

use super::periods::Period;
use super::tokens::{Kind, Token, fold};
use super::vocabulary::Class;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Name {
    pub tokens: Range<usize>,
    /// Folded and sorted, so that order, case and accents do not matter.
    pub words: Vec<String>,
    /// Nothing around it says that it is a project, a company or another thing.
    pub may_be_person: bool,
}

impl Name {
    pub fn spanning(tokens: &[Token], range: Range<usize>, may_be_person: bool) -> Self {
        let mut words: Vec<String> = tokens[range.clone()].iter().flat_map(|token| words_of(token.text)).collect();
        words.sort_unstable();
        Self { tokens: range, words, may_be_person }
    }

    /// At least two words that are more than initials.
    pub fn is_full(&self) -> bool {
        self.words.iter().filter(|word| word.len() > 1).count() > 1
    }
}

/// The folded words of a name or id, in their order.
pub fn words_of(text: &str) -> Vec<String> {
    let is_edge = |letter: char| !letter.is_alphanumeric();
    let words = text.split(|letter: char| letter.is_whitespace() || letter == ',');
    words
        .map(|word| {
            if word.is_ascii() { fold(word.trim_matches(is_edge)) } else { fold(word).trim_matches(is_edge).to_owned() }
        })
        .filter(|word| !word.is_empty())
        .collect()
}

pub fn find(tokens: &[Token], periods: &[Period]) -> Vec<Name> {
    let mut in_period = vec![false; tokens.len()];
    periods.iter().for_each(|period| in_period[period.tokens.clone()].fill(true));
    let shouts = !tokens.iter().any(|token| token.text.contains(char::is_lowercase));
    let is_part = |index: usize| !in_period[index] && is_name_word(tokens, index, shouts);
    let mut names = Vec::new();
    let mut start = 0;
    while start < tokens.len() {
        let mut end = start + 1;
        if is_part(start) {
            while !tokens[end - 1].possessive {
                let is_initial = |at: usize| tokens[at].is_mark(".") && tokens[at - 1].text.len() == 1;
                let is_link = |at: usize| tokens[at].is(Class::Particle) || is_initial(at);
                let next = (end..tokens.len().min(end + 4)).find(|at| is_part(*at) || !is_link(*at));
                match next.filter(|next| is_part(*next)) {
                    Some(next) => end = next + 1,
                    None => break,
                }
            }
        }
        if is_part(start) || tokens[start].kind == Kind::Quoted {
            names.push(Name::spanning(tokens, start..end, may_be_person(tokens, start..end)));
        }
        start = end;
    }
    names
}

pub fn starts_sentence(tokens: &[Token], index: usize) -> bool {
    let ends_sentence = |before: usize| {
        let is_abbreviation =
            before > 0 && (tokens[before - 1].text.len() == 1 || tokens[before - 1].is(Class::Honorific));
        tokens[before].is_mark("?!") || tokens[before].is_mark(".") && !is_abbreviation
    };
    index.checked_sub(1).is_none_or(ends_sentence)
}

fn is_name_word(tokens: &[Token], index: usize, shouts: bool) -> bool {
    let token = &tokens[index];
    if !token.is_capitalised() || token.is_any(&[Class::Honorific, Class::Currency]) || token.folded == "i" {
        return false;
    }
    let next = tokens.get(index + 1);
    if shouts || starts_sentence(tokens, index) {
        let leads_a_name = next.is_some_and(Token::is_capitalised) || token.possessive;
        return token.classes.is_empty() && (shouts || leads_a_name);
    }
    let introduces = token.is_any(&[Class::Role, Class::Label]) && !tokens[index - 1].is_capitalised();
    let is_abbreviation = token.is(Class::Label) && token.text.len() <= 3;
    !(introduces
        && next.is_some_and(|next| next.kind != Kind::Mark && (next.is_capitalised() || !next.is_function_word()))
        || is_abbreviation)
}

fn may_be_person(tokens: &[Token], range: Range<usize>) -> bool {
    let previous = range.start.checked_sub(1).map(|before| &tokens[before]);
    let next = tokens.get(range.end);
    if previous.is_some_and(|before| before.is(Class::Role)) {
        return true;
    }
    let marks_a_thing = |before: &Token| {
        before.is_any(&[Class::Label, Class::Determiner]) && !before.is(Class::Activity)
            || matches!(&*before.folded, "on" | "in" | "at")
    };
    let is_labelled = next
        .is_some_and(|next| next.is(Class::Label) && !next.is(Class::Activity) && !tokens[range.end - 1].possessive);
    let is_numbered = next.is_some_and(|next| next.kind == Kind::Id && !next.is(Class::Period));
    !previous.is_some_and(marks_a_thing)
        && !is_labelled
        && !is_numbered
        && !tokens[range].iter().any(|token| token.is(Class::Organisation))
}
