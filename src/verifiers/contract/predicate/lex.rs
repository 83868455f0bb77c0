//! Turns a predicate into tokens, with each phrase and ASCII form reduced to one symbol.

use super::super::types::Error;
use crate::pattern::re;
use rust_decimal::Decimal;
use std::sync::LazyLock;

/// No predicate that a person wrote is longer, and the bound keeps recursion shallow.
const MAX_TOKENS: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Decimal),
    Text(&'a str),
    Name(&'a str),
    Symbol(&'a str),
    /// A test of what stands before it: `@filled` is "is not empty".
    Test(&'a str),
}

/// What each phrase becomes. The longest match wins.
const PHRASES: &str = "\
∧ = and|&&|but
∨ = or
¬ = not|!
⟹ = implies|=>|==>|->|→|⇒|then|only if
⇔ = iff|<=>|<->|↔|⟺|if and only if|exactly when
if = if|when|whenever
= = ==|is|equals|is equal to|must equal|must be|should be|must be equal to
≠ = !=|<>|/=|is not|must not be|differs from|is not equal to
≤ = <=|≦|at most|no more than|not more than|less than or equal to|does not exceed|must not exceed|never exceeds
≥ = >=|≧|at least|no less than|not less than|greater than or equal to
< = less than|below|under|before|fewer than
> = greater than|more than|above|exceeds|after
∈ = in|one of|within
∉ = not in
⊆ = subset of|a subset of
between = between
∀ = forall|for all|for each|for every|all|every|each
∃ = exists|there exists|some|any
⊥ = null|none|nil
* = ×|·
/ = ÷
- = −|–
% = mod
^ = **
matches = matches|must match|match|=~|~
contains = contains|includes|must contain|must include
@absent = is absent|is missing|is not provided|is not set|is null|must be null|not provided
@present = provided|is provided|is present|is set|present|is given|is not null|must be present
@filled = non-empty|is non-empty|is not empty|must be non-empty|must not be empty|is non-empty string|is a non-empty string|must be a non-empty string|is non-empty array|is a non-empty array|is a non-empty list
@empty = is empty|is null or empty|must be empty
@boolean = is boolean|is a boolean|must be a boolean|must be boolean
@integer = is an integer|is integer|must be an integer|is a whole number
@positive = is positive|must be positive
@unsigned = is non-negative|must be non-negative|is not negative
@moment = is valid iso 8601|is a valid iso 8601 date|must be a valid iso 8601 date|is a valid date|is a valid iso 8601 timestamp
@past = is valid iso 8601 , not in the future|is valid iso 8601 , not future-dated|is not in the future|must not be in the future
@unchanged = in b matches a|in b match a exactly|in b matches a exactly|is unchanged
@of_input = in a
@of_result = in b
@words = words";

static TABLE: LazyLock<Vec<(Vec<&str>, &str)>> = LazyLock::new(|| {
    let entries = |line: &'static str| {
        let (symbol, phrases) = line.split_once(" = ").unwrap_or_default();
        phrases.split('|').map(move |phrase| (phrase.split(' ').collect::<Vec<_>>(), symbol))
    };
    let mut table: Vec<_> = PHRASES.lines().flat_map(entries).chain([(vec!["||"], "∨")]).collect();
    table.sort_by_key(|(words, _)| usize::MAX - words.len());
    table
});

/// Each token with its offset. `is_field` says which words are names, whatever else they mean.
pub fn lex<'a>(text: &'a str, is_field: &dyn Fn(&str) -> bool) -> Result<Vec<(usize, Token<'a>)>, Error> {
    let pieces = re!(concat!(
        r#"\(\*.*?\*\)|"(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”|‘[^’]*’|`\^[^`]*`|[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.+Z-]+)?|[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?(?:[eE]-?[0-9]+)?"#,
        r"|(?i:non-empty|non-negative|future-dated)|[A-Z][A-Z0-9]+(?:-[A-Z0-9]+)+|[\p{L}_][\w]*|<=>|<->|==>|[=!<>/]=|=>|->|=~|<>|&&|\|\||\*\*|\.\.|[^\s`]",
    ));
    let (mut raw, mut at) = (Vec::<(usize, &str)>::new(), 0);
    while let Some(found) = pieces.find_at(text, at) {
        at = found.end();
        raw.extend(Some((found.start(), found.as_str())).filter(|(_, piece)| !piece.starts_with("(*")));
        // A pattern may be in backticks or slashes, or bare.
        if let Some(pattern) = re!(r"^ +(?:the |regex |pattern )*(`[^`]*[\\^$\[*+][^`]*`|/.+/|\^\S+)")
            .captures(&text[at..])
            .filter(|_| found.as_str().starts_with("match") || found.as_str().ends_with('~'))
            .and_then(|it| it.get(1))
        {
            raw.push((at + pattern.start(), pattern.as_str()));
            at += pattern.end();
        }
        if raw.len() > MAX_TOKENS {
            return Err(Error(at, "a shorter predicate"));
        }
    }
    let mut tokens: Vec<(usize, Token)> = Vec::new();
    let mut rest = &raw[..];
    while let Some(&(offset, piece)) = rest.first() {
        let is_member = rest.get(1).is_some_and(|next| next.1 == "." && rest.len() > 2)
            || tokens.last().is_some_and(|last| last.1 == Token::Symbol("."));
        let is_call = rest.get(1).is_some_and(|next| next.1 == "(" && next.0 == offset + piece.len())
            && !matches!(piece, "not" | "in" | "and" | "or" | "if")
            && piece.starts_with(char::is_alphabetic);
        let fits = |words: &[&str]| {
            words.len() <= rest.len()
                && words.iter().zip(rest).all(|(word, (_, piece))| word.eq_ignore_ascii_case(piece))
                && !(words.len() > 1
                    && rest.get(words.len()).is_some_and(|next| next.1 == "." && rest.len() > words.len() + 1))
        };
        let is_a_member_of_an_enum = piece.len() > 2
            && !piece.contains(char::is_lowercase)
            && !matches!(piece, "AND" | "NOT" | "IFF" | "THEN" | "NULL" | "IMPLIES")
            && piece.contains(char::is_alphabetic);
        let phrase = TABLE
            .iter()
            .find(|(words, _)| fits(words))
            .filter(|_| !is_member && !is_call && !is_a_member_of_an_enum && !is_field(piece));
        let token = match (phrase, piece.chars().next().unwrap_or(' ')) {
            (Some((_, symbol)), _) => symbol.strip_prefix('@').map_or(Token::Symbol(symbol), Token::Test),
            (_, '"' | '\'' | '“' | '‘' | '`' | '/') if piece.chars().count() > 1 => {
                let mut inner = piece.chars();
                inner.next();
                inner.next_back();
                Token::Text(inner.as_str())
            }
            (_, '^') if piece.len() > 1 => Token::Text(piece),
            (_, '0'..='9') if piece.get(4..5) == Some("-") && piece.len() >= 10 => Token::Text(piece),
            (_, '0'..='9') => Token::Number(
                Decimal::from_str_exact(piece)
                    .or_else(|_| Decimal::from_scientific(piece))
                    .map_err(|_| Error(offset, "a smaller number"))?,
            ),
            (_, first) if first.is_alphabetic() || first == '_' => Token::Name(piece),
            _ => Token::Symbol(piece),
        };
        // In "must be ≥ 0" and "is one of", the first words add nothing.
        if matches!(token, Token::Symbol("≤" | "≥" | "<" | ">" | "∈" | "∉" | "⊆" | "between" | "="))
            && tokens
                .last()
                .is_some_and(|(at, last)| *last == Token::Symbol("=") && text[*at..].starts_with(char::is_alphabetic))
        {
            tokens.pop();
        }
        tokens.push((offset, token));
        rest = &rest[phrase.map_or(1, |(words, _)| words.len())..];
    }
    Ok(tokens)
}
