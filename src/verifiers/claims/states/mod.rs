//! Checks what is not a number: flags, states, rankings, weekly hours, names in the wrong record, failed calls.

mod calls;
mod flags;
mod ranking;
mod roles;
mod schedule;
mod universal;

use super::claim::{Claim, total};
use super::corpus::{Content, Corpus, Field, Form, Passage};
use super::text::{self, Token, is_negated};
use super::{Check, Citation, rows};
use crate::pattern::re;
use foldhash::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

/// A finding about a stretch of the claim. Where it holds, the stretch's words are accounted for.
pub struct State {
    pub span: Range<usize>,
    pub check: Check,
    /// The words may mean something else here, so it is a hint and not proof.
    pub is_tentative: bool,
}

/// For each word of an opposed pair, its line and its side.
static OPPOSED: LazyLock<HashMap<&str, (usize, bool)>> = LazyLock::new(|| {
    let sides = |(axis, line): (usize, &'static str)| {
        line.split(" | ")
            .zip([true, false])
            .flat_map(move |(words, side)| words.split(' ').map(move |word| (word, (axis, side))))
    };
    text::lexicon("opposed").enumerate().flat_map(sides).collect()
});

static STATUSES: LazyLock<Vec<&str>> =
    LazyLock::new(|| text::lexicon("status").flat_map(|line| line.split(' ')).collect());

pub fn is_a_state(lower: &str) -> bool {
    OPPOSED.contains_key(lower) || STATUSES.contains(&lower)
}

/// The opposed words of a text: where each stands, its line, and its side once negation is counted.
pub fn polarities(text: &str) -> Vec<(Range<usize>, usize, bool)> {
    let mut found = Vec::new();
    let mut add = |span: Range<usize>, word: &str| {
        let Some((axis, side)) = OPPOSED.get(word) else { return };
        let before = &text[text.ceil_char_boundary(span.start.saturating_sub(24))..span.start];
        let near = before.rsplit([',', ';', '，', ':']).next().unwrap_or_default();
        found.push((span, *axis, *side != (is_negated(&format!("{near}x")) || near.ends_with(" 0 ") || near == "0 ")));
    };
    for word in re!(r"[A-Za-z]+").find_iter(text) {
        add(word.range(), &word.as_str().to_ascii_lowercase());
    }
    for (at, _) in text.char_indices().filter(|(_, letter)| text::is_han(*letter)) {
        add(at..at + 6, text.get(at..at + 6).unwrap_or_default());
    }
    found
}

pub fn check(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Vec<State> {
    let mut states = schedule::check(corpus, claim, relevant);
    for clause in &claim.clauses {
        states.extend(flags::check(corpus, claim, clause, relevant));
        states.extend(calls::check(corpus, claim, clause));
    }
    // All that a sentence says of the one row that it names must be in that row.
    let is_of_one_row = rows::named(corpus, claim, relevant).len() == 1
        && !re!(r"(?i)other|rest|remaining|while|whereas|but |;|[0-9] of |其[他余]|而").is_match(claim.text);
    for stretch in claim.segments.iter().chain(is_of_one_row.then_some(&claim.whole())) {
        states.extend(misplaced_name(corpus, claim, stretch, relevant));
    }
    for check in [ranking::extreme, ranking::comparison, universal::check] {
        states.extend(check(corpus, claim, relevant));
    }
    states.extend(roles::check(corpus, claim, relevant));
    states.extend(opposed_states(corpus, claim, relevant));
    states.extend(status(corpus, claim, relevant));
    states
}

fn certain(span: Range<usize>, check: Check) -> State {
    State { span, check, is_tentative: false }
}

/// The passages that the words around `place` point to, leaving out the word there.
fn about(corpus: &Corpus, claim: &Claim, place: &Range<usize>, among: impl Iterator<Item = usize>) -> Vec<usize> {
    let weights = claim.weights(place);
    let fits: Vec<(usize, f64)> =
        among.map(|index| (index, total(&weights, |term| corpus.passages[index].has(term)))).collect();
    let best = fits.iter().map(|(_, fit)| *fit).fold(0.0, f64::max);
    fits.into_iter().filter(|(_, fit)| *fit > best - 0.15).map(|(index, _)| index).collect()
}

/// The claim joins one record's name to another record's value.
fn misplaced_name(corpus: &Corpus, claim: &Claim, segment: &Range<usize>, relevant: &[usize]) -> Option<State> {
    let is_in = |field: &Field, range: &Range<usize>| {
        let is_a_name =
            field.content == Content::Text && field.terms.iter().any(|term| term.contains(char::is_alphabetic));
        is_a_name && field.terms.iter().all(|term| claim.tokens_in(range).any(|token| token.term == *term))
    };
    // A "no" inside a quoted message denies nothing.
    if is_negated(&re!(r#""[^"]*""#).replace_all(&claim.text[segment.clone()], ""))
        || re!(r"(?i)than|unlike|except|before|after|above|below|outside|比").is_match(&claim.text[segment.clone()])
    {
        return None;
    }
    let rows =
        || relevant.iter().map(|index| (*index, &corpus.passages[*index])).filter(|(_, row)| row.table.is_some());
    let value_of = |row: &'_ Passage, key: &str| {
        row.fields.iter().position(|field| field.key == key && field.content == Content::Text)
    };
    for (index, row) in rows() {
        for name in row.fields.iter().filter(|field| is_in(field, segment)) {
            for (_, other) in rows().filter(|(at, other)| *at != index && other.table == row.table) {
                for value in other.fields.iter().filter(|field| {
                    field.key != name.key && is_in(field, segment) && field.terms.iter().any(|term| !row.has(term))
                }) {
                    let has_both = |row: &Passage| {
                        [name, value].iter().all(|wanted| {
                            row.fields.iter().any(|field| field.key == wanted.key && is_in(field, segment))
                        })
                    };
                    let Some(own) =
                        value_of(row, &value.key).filter(|_| name.terms.iter().any(|term| !other.has(term)))
                    else {
                        continue;
                    };
                    if !corpus.tables[row.table?].rows.iter().any(|row| has_both(&corpus.passages[*row])) {
                        return Some(certain(
                            segment.clone(),
                            Check::Contradicted(Citation { passage: index, field: Some(own) }),
                        ));
                    }
                }
            }
        }
    }
    None
}

/// "Failed" against "OK", "has not recovered" against "resolved".
fn opposed_states(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Vec<State> {
    let compare = |(span, axis, side): (Range<usize>, usize, bool)| {
        let sides = |index: usize| {
            let passage = &corpus.passages[index];
            let in_fields = passage
                .fields
                .iter()
                .enumerate()
                .filter(|(_, field)| field.content == Content::Text)
                .map(|(at, field)| (Some(at), &*field.text));
            let texts = in_fields.chain(
                (passage.form == Form::Sentence && passage.sequence.len() <= 12).then_some((None, &*passage.text)),
            );
            texts.flat_map(move |(field, text)| {
                polarities(text)
                    .into_iter()
                    .filter(move |it| it.1 == axis)
                    .map(move |it| (Citation { passage: index, field }, it.2))
            })
        };
        let is_counted = claim.is_counted(&span);
        let is_named_here = |row: &usize| rows::is_named(&corpus.passages[*row], claim, &claim.segment_at(span.start));
        let named: Vec<usize> = relevant.iter().copied().filter(is_named_here).collect();
        let meant = about(
            corpus,
            claim,
            &span,
            relevant.iter().copied().filter(|index| {
                !rows::is_bystander(corpus, &named, *index)
                    && sides(*index).next().is_some()
                    && !schedule::is_schedule(&corpus.passages[*index])
            }),
        );
        let weights = claim.weights(&span);
        let is_named = |index: &usize| {
            total(&weights, |term| corpus.passages[*index].has(term)) >= 0.8 || corpus.passages.len() <= 2
        };
        let found: Vec<(Citation, bool)> = meant.iter().copied().filter(is_named).flat_map(sides).collect();
        let (agreeing, opposing) = (found.iter().find(|it| it.1 == side), found.iter().find(|it| it.1 != side));
        let is_universal = re!(r"(?i)(?-u:\b)(no|none|all|every|both)(?-u:\b)|都|全部|所有")
            .is_match(&claim.text[claim.segment_at(span.start)]);
        let check = match (agreeing, opposing) {
            (_, Some((cite, _))) if !is_counted && (agreeing.is_none() || is_universal && cite.field.is_some()) => {
                Check::Contradicted(*cite)
            }
            (Some((cite, _)), _) => Check::Stated(*cite),
            _ => return None,
        };
        let is_prose = matches!(check, Check::Contradicted(cite) if cite.field.is_none() && corpus.passages[cite.passage].text.ends_with(['.', '!', '。']));
        Some(State { span, check, is_tentative: is_prose })
    };
    polarities(claim.text).into_iter().filter_map(compare).collect()
}

/// A status that is denied, or another one put in its place.
fn status(corpus: &Corpus, claim: &Claim, relevant: &[usize]) -> Vec<State> {
    let status_of = |index: usize| {
        corpus.passages[index].fields.iter().position(|field| {
            field.content == Content::Text
                && re!(r"(?i)(status|state|result|conclusion|decision|outcome|状态)$").is_match(&field.key)
        })
    };
    let compare = |token: &Token| {
        let is_status = STATUSES.contains(&&*claim.text[token.span.clone()].to_lowercase());
        let is_value = |index: &usize| {
            status_of(*index).is_some_and(|at| corpus.passages[*index].fields[at].terms.last() == Some(&token.term))
        };
        if !is_status && !relevant.iter().any(is_value) {
            return None;
        }
        let meant =
            about(corpus, claim, &token.span, relevant.iter().copied().filter(|index| status_of(*index).is_some()));
        let index = *meant.iter().find(|index| is_value(index)).or(meant.first())?;
        let (at, before) = (status_of(index)?, &claim.text[claim.segment_at(token.span.start).start..token.span.end]);
        let (field, cite) = (&corpus.passages[index].fields[at], Citation { passage: index, field: Some(at) });
        let is_asserted = re!(r"(?i)(is|are|was|were|been|has|have|got)( already| now)? \S+$").is_match(before)
            && !re!(r"(?i)will|once|when|if|until|should").is_match(before);
        let is_replaced = is_status
            && is_asserted
            && !relevant
                .iter()
                .flat_map(|index| &corpus.passages[*index].terms)
                .any(|term| term == &token.term || term.get(..6).is_some_and(|start| token.term.starts_with(start)))
            && meant.len() == 1
            && STATUSES.contains(&&*field.text.to_lowercase().replace([' ', '-'], "_"))
            && polarities(&claim.text[token.span.clone()])
                .iter()
                .all(|ours| polarities(&field.text).iter().all(|theirs| theirs.1 != ours.1));
        let word = claim.text[token.span.clone()].to_lowercase();
        let is_its_word = word.ends_with("ed") || field.text.to_lowercase().ends_with(&word);
        // What is "pending approval" is not approved.
        let is_awaited = field.terms.len() > 1
            && re!(r"(?i)^(pending|awaiting|waiting|needs)").is_match(&field.text)
            && word.ends_with("ed");
        match (is_value(&index), is_negated(before) == (is_negated(&field.text) || is_awaited)) {
            (true, true) => Some(certain(token.span.clone(), Check::Stated(cite))),
            // "No reason for the delay" does not deny "delayed".
            (true, false) if is_its_word => Some(certain(token.span.clone(), Check::Contradicted(cite))),
            // What was delivered has also shipped.
            (false, true)
                if is_replaced
                    && !(token.term == "ship"
                        && field.terms.last().is_some_and(|it| it == "deliv" || it == "transit")) =>
            {
                Some(certain(token.span.clone(), Check::Contradicted(cite)))
            }
            _ => None,
        }
    };
    claim.content().filter_map(compare).collect()
}
