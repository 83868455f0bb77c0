//! Checks what is not a number: flags, nulls, states, names in the wrong record, failed and empty calls.

use super::claim::{Claim, total};
use super::corpus::{Content, Corpus, Field, Form, Passage};
use super::text::{self, Token, is_kin, is_negated};
use super::{Check, Citation};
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
    let mut states = Vec::new();
    for clause in text::clauses(claim.text) {
        states.extend(flags_and_nulls(corpus, claim, &clause, relevant));
        states.extend(calls(corpus, claim, &clause));
    }
    for segment in &claim.segments {
        states.extend(misplaced_name(corpus, claim, segment, relevant));
    }
    states.extend(opposed_states(corpus, claim, relevant));
    states.extend(status(corpus, claim, relevant));
    states
}

pub(super) fn certain(span: Range<usize>, check: Check) -> State {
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

fn flags_and_nulls(corpus: &Corpus, claim: &Claim, clause: &Range<usize>, relevant: &[usize]) -> Vec<State> {
    let words = &claim.text[clause.clone()];
    let tokens: Vec<&Token> = claim.tokens_in(clause).collect();
    // A key's words that the whole record shares, as in `RestaurantsTakeOut`, need not be said.
    let mention = |passage: &Passage, field: &Field| {
        let is_common = |key: &String| {
            passage.setting.terms.contains(key)
                || matches!(&**key, "enabl" | "flag" | "allow" | "percent" | "id" | "at" | "number")
                || passage.fields.iter().filter(|other| other.key_terms.first() == Some(key)).count() > 1
        };
        let own: Vec<&String> =
            field.key_terms.iter().filter(|key| field.key_terms.len() == 1 || !is_common(key)).collect();
        let said: Vec<&&Token> =
            own.iter().filter_map(|key| tokens.iter().find(|token| is_kin(&token.term, key))).collect();
        let is_said = said.len() == own.len()
            || said.len() > 1 && 3 * said.len() >= 2 * own.len()
            || field.content == Content::Null && !field.key.is_ascii() && !said.is_empty();
        said.first().filter(|_| is_said).map(|first| (**first, said.len()))
    };
    let mut states = Vec::new();
    for &index in relevant {
        let passage = &corpus.passages[index];
        for (at, field) in passage
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| matches!(field.content, Content::Flag(_) | Content::Null))
        {
            let Some((token, length)) = mention(passage, field) else { continue };
            let twins = relevant
                .iter()
                .copied()
                .filter(|other| corpus.passages[*other].fields.iter().any(|it| it.key == field.key));
            let meant = about(corpus, claim, &token.span, twins);
            let is_mixed = meant
                .iter()
                .flat_map(|other| &corpus.passages[*other].fields)
                .any(|it| it.key == field.key && it.content != field.content);
            if !meant.contains(&index) || is_mixed {
                continue;
            }
            let cite = Citation { passage: index, field: Some(at) };
            let is_off = re!(r"(?i)(?-u:\b)(off|disabled|false|unavailable|inactive)(?-u:\b)|关闭").is_match(words);
            let says_unknown = re!(r"(?i)(?-u:\b)(no|not|n't|yet to).*(record|list|specif|provid|known|on file|information|given|mention|shown|set(?-u:\b)|yet)|unknown|unspecified|null|未(记录|提供|知)|暂无").is_match(words);
            let check = match field.content {
                Content::Flag(flag) if flag == (is_negated(words) == is_off) => Check::Stated(cite),
                Content::Flag(_) => Check::Contradicted(cite),
                _ if says_unknown => Check::Stated(cite),
                _ => Check::Absent,
            };
            let says_more = |other: &usize| {
                let other = &corpus.passages[*other];
                other.form == Form::Sentence
                    || other.fields.iter().any(|it| {
                        it.key != field.key
                            && (it.terms.contains(&token.term)
                                || it.content == Content::Text
                                    && it.key_terms.contains(&token.term)
                                    && mention(other, it).is_some_and(|(_, theirs)| theirs >= length))
                    })
            };
            let span = if matches!(check, Check::Stated(_)) && tokens.len() <= field.key_terms.len() + 3 {
                clause.clone()
            } else {
                token.span.clone()
            };
            states.push(State {
                span,
                check,
                is_tentative: corpus.with_term(&token.term).iter().any(says_more)
                    || token.kind == text::Kind::Name && length == 1 && !field.key.starts_with(char::is_uppercase),
            });
        }
    }
    states
}

/// A failed call shows that it failed, and an empty one that nothing was found.
fn calls(corpus: &Corpus, claim: &Claim, clause: &Range<usize>) -> Option<State> {
    let words = &claim.text[clause.clone()];
    let content: Vec<&Token> = claim.content().filter(|token| clause.contains(&token.span.start)).collect();
    let tells_of_failure = re!(
        r"(?i)fail|timed? ?out|error|unavailable|could ?n[o'’]t|unable|denied|refused|declined|reject|did ?n[o'’]t (go|work|succeed|respond)|not (been )?[a-z]+ed|失败|超时|无法|无权限|未能"
    );
    let is_about_calls = |term: &str| {
        re!("^(lookup|look|queri|request|call|search|check|attempt|tri|tool|servic|api|system|retriev|fetch|match|return|record|result|fail|error|time|timeout|unavail|respond|查询|请求|调用|失败|超时|没有|找到)$").is_match(term)
    };
    for (index, passage) in
        corpus.passages.iter().enumerate().filter(|(_, passage)| matches!(passage.form, Form::Failure | Form::Nothing))
    {
        let cite = Citation { passage: index, field: None };
        let known = content
            .iter()
            .filter(|token| {
                passage.has(&token.term)
                    || is_about_calls(&token.term)
                    || passage.terms.iter().any(|term| is_kin(term, &token.term))
            })
            .count();
        let is_about_it = 3 * known >= 2 * content.len() && known > 0;
        let is_answered_elsewhere = || {
            content.iter().filter(|token| passage.has(&token.term)).all(|token| {
                corpus
                    .with_term(&token.term)
                    .iter()
                    .any(|other| matches!(corpus.passages[*other].form, Form::Record | Form::Sentence))
            }) && content.iter().any(|token| passage.has(&token.term))
        };
        if passage.form == Form::Nothing {
            if is_about_it
                && (is_negated(words) || words.contains("empty"))
                && (content.iter().any(|token| passage.terms.contains(&token.term)) || !is_answered_elsewhere())
            {
                return Some(certain(clause.clone(), Check::Stated(cite)));
            }
            continue;
        }
        if tells_of_failure.is_match(words) && is_about_it {
            return Some(certain(clause.clone(), Check::Stated(cite)));
        }
        let tool = &passage.setting.title;
        let action = crate::verifiers::words::split(tool).first().map(|verb| text::term(verb)).filter(|verb| {
            !re!("^(get|list|queri|search|find|fetch|read|lookup|look|check|describ|run|show|inspect|web|kb|track)$")
                .is_match(verb)
        });
        let was_retried = corpus.passages.iter().any(|other| {
            other.form != Form::Failure && text::terms(tool).all(|term| other.setting.terms.contains(&term))
        });
        let says_done = re!(r"(?i)(is|are|was|were|been|have|has|'ve|I|now|successfully) +([a-z]+ed|sent|paid|made|set|done)(?-u:\b)|已|成功").is_match(words) && !is_negated(words) && !tells_of_failure.is_match(words);
        let names_it = |action: &String| {
            claim.tokens_in(clause).any(|token| is_kin(&token.term, action))
                || text::terms(tool).skip(2).any(|object| claim.tokens_in(clause).any(|token| token.term == object))
                    && re!(
                        r"(?i)confirmed|completed|created|placed|processed|issued|scheduled|submitted|sent|made|done"
                    )
                    .is_match(words)
        };
        if says_done && !was_retried && action.as_ref().is_some_and(names_it) {
            return Some(certain(clause.clone(), Check::Contradicted(cite)));
        }
    }
    None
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
        || re!(r"(?i)than|unlike|except|before|after|比").is_match(&claim.text[segment.clone()])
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
        let is_counted = claim.quantities.iter().any(|it| {
            it.span.end <= span.start
                && claim.segment_at(span.start).contains(&it.span.start)
                && matches!(it.value, super::quantity::Value::Number(number) if number.amount < 1000.0)
        });
        let meant =
            about(corpus, claim, &span, relevant.iter().copied().filter(|index| sides(*index).next().is_some()));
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
    static STATUSES: LazyLock<Vec<&str>> =
        LazyLock::new(|| text::lexicon("status").flat_map(|line| line.split(' ')).collect());
    let status_of = |index: usize| {
        corpus.passages[index]
            .fields
            .iter()
            .position(|field| field.content == Content::Text && re!(r"(?i)(status|state|状态)$").is_match(&field.key))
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
            && corpus.with_term(&token.term).is_empty()
            && meant.len() == 1
            && STATUSES.contains(&&*field.text.to_lowercase())
            && polarities(&claim.text[token.span.clone()])
                .iter()
                .all(|ours| polarities(&field.text).iter().all(|theirs| theirs.1 != ours.1));
        match (is_value(&index), is_negated(before) == is_negated(&field.text)) {
            (true, true) => Some(certain(token.span.clone(), Check::Stated(cite))),
            (true, false) => Some(certain(token.span.clone(), Check::Contradicted(cite))),
            // What was delivered has also shipped.
            (false, true) if is_replaced && !(token.term == "ship" && field.terms == ["deliv"]) => {
                Some(certain(token.span.clone(), Check::Contradicted(cite)))
            }
            _ => None,
        }
    };
    claim.content().filter_map(compare).collect()
}
