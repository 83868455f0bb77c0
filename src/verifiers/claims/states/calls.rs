//! What failed and empty calls show.

use super::{State, certain};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::corpus::{Corpus, Form};
use crate::verifiers::claims::text::{self, Token, is_kin, is_negated};
use crate::verifiers::claims::{Check, Citation};
use std::ops::Range;

/// A failed call shows that it failed, and an empty one that nothing was found.
pub fn check(corpus: &Corpus, claim: &Claim, clause: &Range<usize>) -> Option<State> {
    let words = &claim.text[clause.clone()];
    let content: Vec<&Token> = claim.content().filter(|token| clause.contains(&token.span.start)).collect();
    let tells_of_failure = re!(
        r"(?i)fail|(tried|attempted) to|timed? ?out|error|unavailable|could ?n[o'’]t|unable|denied|refused|declined|reject|did ?n[o'’]t (go|work|succeed|respond)|not (been )?[a-z]+ed|失败|超时|无法|无权限|未能"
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
            let names_it = content.iter().any(|token| passage.terms.contains(&token.term));
            let is_none = is_negated(words) || words.contains("empty");
            if is_none && (is_about_it && !is_answered_elsewhere() || names_it && 2 * known >= content.len()) {
                return Some(certain(clause.clone(), Check::Stated(cite)));
            }
            let has_some =
                re!(r"(?i)(?:has|have|there (?:is|are|was|were)|found) (?:an?|one|some|several) (?:\S+ ){0,2}\S+")
                    .find(words);
            let is_had = |token: &&Token| {
                has_some.is_some_and(|found| found.range().contains(&(token.span.start - clause.start)))
                    && corpus.with_term(&token.term) == [index]
                    && !is_about_calls(&token.term)
            };
            if !is_none && content.iter().any(is_had) {
                return Some(certain(clause.clone(), Check::Contradicted(cite)));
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
        // Only the call that failed could have told of this.
        let is_known =
            |token: &&&Token| corpus.passages.iter().any(|it| it.form != Form::Failure && it.has(&token.term));
        let is_its_matter = |token: &&Token| {
            !is_known(&token) && !is_about_calls(&token.term) && text::terms(tool).any(|term| term == token.term)
        };
        if content.iter().take(2).any(is_its_matter)
            && 2 * content.iter().filter(is_known).count() < content.len()
            && !is_about_it
            && !is_negated(words)
            && !tells_of_failure.is_match(words)
            && !claim.tokens_in(clause).any(|token| is_about_calls(&token.term) || token.term == "down")
        {
            return Some(certain(clause.clone(), Check::Absent));
        }
    }
    None
}
