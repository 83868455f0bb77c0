//! Fields that are true, false or null.

use super::{State, about};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::corpus::{Content, Corpus, Field, Form, Passage};
use crate::verifiers::claims::text::{self, Kind, Token, is_kin, is_negated};
use crate::verifiers::claims::{Check, Citation, rows};
use crate::verifiers::words::split;
use std::ops::Range;

/// The first word in `range` that names the field, and how many do.
pub fn mention<'c>(
    passage: &Passage,
    field: &Field,
    claim: &'c Claim,
    range: &Range<usize>,
) -> Option<(&'c Token, usize)> {
    // A key's words that the whole record shares, as in `ShopsWithParking`, need not be said.
    let is_common = |key: &str| {
        passage.setting.terms.contains(key)
            || matches!(key, "enabl" | "flag" | "allow" | "percent" | "id" | "at" | "number")
            || passage.fields.iter().filter(|other| other.key_terms.first().is_some_and(|first| first == key)).count()
                > 1
    };
    let mut own: Vec<&String> =
        field.key_terms.iter().filter(|key| field.key_terms.len() == 1 || !is_common(key)).collect();
    if own.iter().any(|key| !text::is_light(key)) {
        own.retain(|key| !text::is_light(key));
    }
    let tokens = || claim.tokens.iter().filter(|token| range.contains(&token.span.start));
    // `TakeOut` is also written "takeout" and "take out", but "take" alone is another matter.
    let joined: Vec<String> = split(&field.key).windows(2).map(<[String]>::concat).collect();
    let is_joined = |token: &&Token| {
        let onwards: String =
            claim.text[token.span.start..].chars().filter(|letter| letter.is_alphanumeric()).take(30).collect();
        joined.iter().any(|word| onwards.to_lowercase().starts_with(word) || text::term(word) == token.term)
    };
    if let [only] = own[..] {
        let is_exact =
            |token: &&Token| token.term == *only && (token.kind != Kind::Light || field.key_terms.len() == 1);
        return tokens()
            .find(|token| is_exact(token) || is_kin(&token.term, only) && is_joined(token))
            .map(|token| (token, 1));
    }
    let said: Vec<&Token> = own.iter().filter_map(|key| tokens().find(|token| is_kin(&token.term, key))).collect();
    let is_said = said.len() == own.len()
        || said.len() > 1 && 3 * said.len() >= 2 * own.len()
        || field.content == Content::Null && !field.key.is_ascii();
    said.first().filter(|_| is_said).map(|first| (*first, said.len()))
}

pub fn says_off(words: &str) -> bool {
    re!(r"(?i)(?-u:\b)(off|disabled|false|unavailable|inactive|excludes?|omits?|leaves? out)(?-u:\b)|关闭")
        .is_match(words)
}

fn says_unknown(words: &str) -> bool {
    re!(r"(?i)(?-u:\b)(no|not|n't|yet to).*(record|list|specif|provid|known|on file|information|given|mention|shown|set(?-u:\b)|yet)|(information|details) .*(not|un)|n't.*(record|list|specif|known|given|yet)|(show|list|give|record|mention|state)s no |unknown|unspecified|unclear|null|未(记录|提供|知)|暂无|(暂时|还|[里中])没有").is_match(words)
}

pub fn check(corpus: &Corpus, claim: &Claim, clause: &Range<usize>, relevant: &[usize]) -> Vec<State> {
    let words = &claim.text[clause.clone()];
    let mut states = Vec::new();
    for &index in relevant {
        let passage = &corpus.passages[index];
        for (at, field) in passage.fields.iter().enumerate() {
            let is_checked = matches!(field.content, Content::Flag(_) | Content::Null);
            let Some((token, length)) = is_checked.then(|| mention(passage, field, claim, clause)).flatten() else {
                continue;
            };
            let twins = relevant
                .iter()
                .copied()
                .filter(|other| corpus.passages[*other].fields.iter().any(|it| it.key == field.key));
            // How many rows have the flag is for the count to check.
            let is_of_several = claim.is_counted(&token.span) && rows::named(corpus, claim, relevant).is_empty();
            let meant = if is_of_several { twins.collect() } else { about(corpus, claim, &token.span, twins) };
            let is_mixed = meant
                .iter()
                .flat_map(|other| &corpus.passages[*other].fields)
                .any(|it| it.key == field.key && it.content != field.content);
            if !meant.contains(&index) || is_mixed {
                continue;
            }
            let cite = Citation { passage: index, field: Some(at) };
            let check = match field.content {
                Content::Flag(flag) if flag == (is_negated(words) == says_off(words)) => Check::Stated(cite),
                Content::Flag(_) => Check::Contradicted(cite),
                // "Does not provide parking" is a denial; "parking is not provided in the data" is not.
                _ if says_unknown(words) && !re!(r"(?i)(does|do) ?n[o']t provide").is_match(words) => {
                    Check::Stated(cite)
                }
                _ if re!(r"(?i)information|details|unknown|not (specified|recorded|listed)").is_match(claim.text)
                    && says_unknown(claim.text) =>
                {
                    Check::Stated(cite)
                }
                _ => Check::Absent,
            };
            let says_more = |other: &usize| {
                let other = &corpus.passages[*other];
                let is_in = |it: &Field| {
                    it.terms.contains(&token.term)
                        || it.content == Content::Text
                            && it.key_terms.contains(&token.term)
                            && mention(other, it, claim, clause).is_some_and(|(_, theirs)| theirs >= length)
                };
                other.form == Form::Sentence || other.fields.iter().any(|it| it.key != field.key && is_in(it))
            };
            let is_all_it_says = claim.tokens_in(clause).count() <= field.key_terms.len() + 1;
            states.push(State {
                span: if matches!(check, Check::Stated(_)) && is_all_it_says {
                    clause.clone()
                } else {
                    token.span.clone()
                },
                check,
                // "Waiting for its boxes" has words of `boxes_delivered`, but not the one that decides.
                is_tentative: field.content != Content::Null
                    && length > 1
                    && field.key_terms.last().is_some_and(|last| {
                        !text::is_light(last)
                            && length < field.key_terms.len()
                            && field.key.ends_with("ed")
                            && !field.key.ends_with("abled")
                            && !claim.tokens_in(clause).any(|it| is_kin(&it.term, last))
                    })
                    || corpus.with_term(&token.term).iter().any(says_more)
                    || token.kind == Kind::Name && length == 1 && !field.key.starts_with(char::is_uppercase),
            });
        }
    }
    states
}
