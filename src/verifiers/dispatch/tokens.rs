//! Splits a prompt into words, numbers, ids, quotations and marks.

use super::vocabulary::{Class, Classes, Lexicon};
use std::borrow::Cow;
use std::ops::Range;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// No name in quotes is longer, and the bound keeps the search for a closing quote linear.
const MAX_QUOTED_BYTES: usize = 400;

#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// As written; for a quotation, what is inside the quotes.
    pub text: &'a str,
    pub folded: Cow<'a, str>,
    pub span: Range<usize>,
    pub kind: Kind,
    pub classes: Classes,
    pub possessive: bool,
    capitalised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// Letters with digits or inner marks: `INV-17`, `p99`, `a.example`.
    Id,
    Quoted,
    /// A slot that was never filled: `{name}`, `<id>`, `{{task_1.output}}`.
    Slot,
    Mark,
}

impl Token<'_> {
    pub fn is(&self, class: Class) -> bool {
        self.classes.has(class)
    }

    pub fn is_any(&self, classes: &[Class]) -> bool {
        classes.iter().any(|class| self.is(*class))
    }

    pub fn is_mark(&self, marks: &str) -> bool {
        self.kind == Kind::Mark && marks.contains(&*self.folded)
    }

    pub fn is_capitalised(&self) -> bool {
        self.capitalised
    }

    pub fn is_function_word(&self) -> bool {
        use Class::*;
        self.is_any(&[Question, Auxiliary, Preposition, Determiner, Filler, Conjunction, Universal])
            || self.is_any(&[PersonPronoun, ThingPronoun, Demonstrative])
    }

    pub fn is_content_word(&self) -> bool {
        self.kind == Kind::Word && !self.is_function_word()
    }

    pub fn is_plural(&self) -> bool {
        let word = &self.folded;
        self.kind == Kind::Word
            && word.len() > 3
            && word.ends_with('s')
            && !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending))
            && !self.is(Class::Singular)
            && !self.is_function_word()
    }
}

/// Lower case, without accents, with plain apostrophes and hyphens.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = |letter| match letter {
        '’' => '\'',
        '‐' => '-',
        other => other,
    };
    text.nfkd().filter(|letter| !is_combining_mark(*letter)).flat_map(char::to_lowercase).map(plain).collect()
}

/// Enough to match "refunds" with "refund" and "e-mail" with "email".
pub fn singular(folded: &str) -> String {
    let word = folded.replace('-', "");
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) if stem.len() > 2 => format!("{stem}y"),
        (_, Some(stem)) if stem.len() > 1 && !stem.ends_with('s') => stem.to_owned(),
        _ => word,
    }
}

pub fn split<'a>(text: &'a str, lexicon: &Lexicon) -> Vec<Token<'a>> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if first.is_whitespace() || matches!(first, '\u{200b}' | '\u{feff}') {
            start += first.len_utf8();
            continue;
        }
        // Most words are a run of small letters, and need none of the care below.
        let letters = rest.bytes().take_while(u8::is_ascii_lowercase).count();
        if letters > 0 && rest.as_bytes().get(letters).is_none_or(|next| b" ?,".contains(next)) {
            let (text, span) = (&rest[..letters], start..start + letters);
            let classes = classify(text, lexicon);
            tokens.push(Token {
                text,
                folded: text.into(),
                span,
                kind: Kind::Word,
                classes,
                possessive: false,
                capitalised: false,
            });
            start += letters;
            continue;
        }
        let after_word = text[..start].chars().next_back().is_some_and(char::is_alphanumeric);
        let (kind, inner, length) = match enclosed(rest, first).filter(|_| !after_word) {
            Some(found) => found,
            None if first.is_alphanumeric() => word(rest),
            None => (Kind::Mark, &rest[..first.len_utf8()], first.len_utf8()),
        };
        let bare = ["'s", "’s", "'S"].iter().find_map(|ending| inner.strip_suffix(ending));
        let bare = bare.filter(|_| kind != Kind::Quoted);
        let text = bare.unwrap_or(inner);
        let is_folded = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        let folded: Cow<str> = if is_folded { text.into() } else { fold(text).into() };
        // A script with no letter case counts, and so does the capital in "d'Arcy" or "al-Farsi".
        let cased =
            |part: &str| part.chars().next().is_some_and(|first| first.is_alphabetic() && !first.is_lowercase());
        let capitalised = kind == Kind::Word && text.split(['\'', '’', '-']).any(cased);
        let classes = match kind {
            Kind::Quoted | Kind::Slot => Classes::default(),
            _ => classify(&folded, lexicon),
        };
        let span = start..start + length;
        tokens.push(Token { text, folded, span, kind, classes, possessive: bare.is_some(), capitalised });
        start += length;
    }
    tokens
}

fn classify(folded: &str, lexicon: &Lexicon) -> Classes {
    let classes = lexicon.classes(folded);
    if !classes.is_empty() {
        return classes;
    }
    if let Some(joint) = folded.bytes().position(|byte| byte == b'\'' || byte == b'-') {
        let first_part = lexicon.classes(&folded[..joint]);
        let ends_with_a_number =
            || folded.rsplit('-').next().is_some_and(|part| lexicon.classes(part).has(Class::Number));
        if folded.contains('\'') && first_part.has(Class::Question)
            || first_part.has(Class::Number) && ends_with_a_number()
        {
            return first_part;
        }
    }
    let of_singular = folded.strip_suffix('s').map(|stem| lexicon.classes(stem)).unwrap_or_default();
    let countable = [Class::Role, Class::Task, Class::Result, Class::Label, Class::Period];
    if countable.iter().any(|class| of_singular.has(*class)) { of_singular } else { classes }
}

fn enclosed(rest: &str, first: char) -> Option<(Kind, &str, usize)> {
    let (kind, closers) = match first {
        '\'' | '‘' => (Kind::Quoted, "'’"),
        '"' | '“' | '„' => (Kind::Quoted, "\"”“"),
        '«' => (Kind::Quoted, "»"),
        '「' => (Kind::Quoted, "」"),
        '`' => (Kind::Quoted, "`"),
        '{' => (Kind::Slot, "}"),
        '<' => (Kind::Slot, ">"),
        '[' => (Kind::Slot, "]"),
        _ => return None,
    };
    let opened = first.len_utf8();
    let closes = |&(at, mark): &(usize, char)| {
        let mut following = rest[at + mark.len_utf8()..].chars();
        at > opened
            && closers.contains(mark)
            && !following.next().is_some_and(|next| next.is_alphanumeric() || kind == Kind::Slot && next == mark)
    };
    let (at, mark) = rest.char_indices().take_while(|(at, _)| *at < MAX_QUOTED_BYTES).find(closes)?;
    let inner = rest[opened..at].trim_matches(|edge: char| edge.is_whitespace() || edge == '{' || edge == '}');
    // An address in angle brackets and a range in square ones are values.
    let is_value = kind == Kind::Slot && (inner.contains('@') || !inner.starts_with(char::is_alphabetic));
    Some((if is_value { Kind::Quoted } else { kind }, inner, at + mark.len_utf8()))
}

fn word(rest: &str) -> (Kind, &str, usize) {
    let mut letters = rest.char_indices().peekable();
    let (mut end, mut previous) = (0, ' ');
    while let Some((at, letter)) = letters.next() {
        let next = letters.peek().map_or(' ', |(_, next)| *next);
        let joins = match letter {
            '-' | '‐' | '‑' | '_' | '.' | '/' | '@' | '\'' | '’' => next.is_alphanumeric(),
            ',' | ':' => previous.is_ascii_digit() && next.is_ascii_digit(),
            _ => false,
        };
        if !(letter.is_alphanumeric() || joins || !letter.is_ascii() && is_combining_mark(letter)) {
            break;
        }
        (end, previous) = (at + letter.len_utf8(), letter);
    }
    let text = &rest[..end];
    let kind = if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' || byte == b',') {
        Kind::Number
    } else if text.bytes().any(|byte| byte.is_ascii_digit() || b"_@".contains(&byte))
        || text.split('.').skip(1).any(|part| part.len() > 1)
    {
        Kind::Id
    } else {
        Kind::Word
    };
    (kind, text, end)
}
