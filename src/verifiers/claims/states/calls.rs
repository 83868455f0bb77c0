//! What failed and empty calls show.

use super::{State, certain};
use crate::pattern::re;
use crate::verifiers::claims::claim::Claim;
use crate::verifiers::claims::corpus::{Corpus, Form, Passage};
use crate::verifiers::claims::text::{self, Token, is_kin, is_negated};
use crate::verifiers::claims::{Check, Citation};
use foldhash::HashSet;
use std::ops::Range;

struct Clause<'a> {
    corpus: &'a Corpus,
    claim: &'a Claim<'a>,
    range: &'a Range<usize>,
    words: &'a str,
    content: Vec<&'a Token>,
}

/// A failed call shows that it failed, and an empty one that nothing was found.
pub fn check(corpus: &Corpus, claim: &Claim, range: &Range<usize>) -> Option<State> {
    let words = &claim.text[range.clone()];
    let tells_of_failure = re!(
        r"(?i)fail|(tried|attempted) to|timed? ?out|error|unavailable|could ?n[o'’]t|unable|denied|refused|declined|reject|did ?n[o'’]t (go|work|succeed|respond)|not (been )?[a-z]+ed|失败|超时|无法|无权限|未能"
    )
    .is_match(words);
    let content = claim.content().filter(|token| range.contains(&token.span.start)).collect();
    let clause = Clause { corpus, claim, range, words, content };
    let mut tools_seen = HashSet::default();
    let check = corpus.passages.iter().enumerate().find_map(|(index, passage)| {
        let cite = Citation { passage: index, field: None };
        match passage.form {
            Form::Nothing => clause.of_nothing(passage, cite),
            Form::Failure if tells_of_failure => clause.is_about(passage).then_some(Check::Stated(cite)),
            Form::Failure if tools_seen.insert(&passage.setting.title) => clause.despite_failure(passage, cite),
            _ => None,
        }
    })?;
    Some(certain(range.clone(), check))
}

fn is_about_calls(term: &str) -> bool {
    re!("^(lookup|look|queri|request|call|search|check|attempt|tri|tool|servic|api|system|retriev|fetch|match|return|record|result|fail|error|time|timeout|unavail|respond|查询|请求|调用|失败|超时|没有|找到)$").is_match(term)
}

impl Clause<'_> {
    fn known_to(&self, passage: &Passage) -> usize {
        let is_known = |token: &&&Token| {
            passage.has(&token.term)
                || is_about_calls(&token.term)
                || passage.terms.iter().any(|term| is_kin(term, &token.term))
        };
        self.content.iter().filter(is_known).count()
    }

    fn is_about(&self, passage: &Passage) -> bool {
        let known = self.known_to(passage);
        3 * known >= 2 * self.content.len() && known > 0
    }

    fn of_nothing(&self, passage: &Passage, cite: Citation) -> Option<Check> {
        let Self { corpus, words, content, .. } = self;
        if is_negated(words) || words.contains("empty") {
            let is_answered = |token: &&Token| {
                let mut others = corpus.with_term(&token.term).iter();
                others.any(|other| matches!(corpus.passages[*other].form, Form::Record | Form::Sentence))
            };
            let its_words = || content.iter().filter(|token| passage.has(&token.term));
            let is_answered_elsewhere = || its_words().all(is_answered) && its_words().next().is_some();
            let names_it = content.iter().any(|token| passage.terms.contains(&token.term));
            let is_meant = self.is_about(passage) && !is_answered_elsewhere()
                || names_it && 2 * self.known_to(passage) >= content.len()
                || content.is_empty() && words.contains("found");
            return is_meant.then_some(Check::Stated(cite));
        }
        let has_some =
            re!(r"(?i)(?:has|have|there (?:is|are|was|were)|found) (?:an?|one|some|several) (?:\S+ ){0,2}\S+")
                .find(words)?;
        let is_had = |token: &&Token| {
            has_some.range().contains(&(token.span.start - self.range.start))
                && corpus.with_term(&token.term) == [cite.passage]
                && !is_about_calls(&token.term)
        };
        content.iter().any(is_had).then_some(Check::Contradicted(cite))
    }

    /// The clause speaks as if the call had worked.
    fn despite_failure(&self, failure: &Passage, cite: Citation) -> Option<Check> {
        let Self { words, content, .. } = self;
        let tool = Some(&failure.setting.title).filter(|_| !is_negated(words))?;
        let tool_terms: Vec<String> = text::terms(tool).collect();
        let tokens = || self.claim.tokens_in(self.range);
        let successes = || self.corpus.passages.iter().filter(|passage| passage.form != Form::Failure);
        let action = crate::verifiers::words::split(tool).first().map(|verb| text::term(verb)).filter(|verb| {
            !re!("^(get|list|queri|search|find|fetch|read|lookup|look|check|describ|run|show|inspect|web|kb|track)$")
                .is_match(verb)
        });
        let says_done = re!(r"(?i)(is|are|was|were|been|have|has|'ve|I|now|successfully) +([a-z]+ed|sent|paid|made|set|done)(?-u:\b)|已|成功").is_match(words);
        let names_it = |action: &String| {
            tokens().any(|token| is_kin(&token.term, action))
                || tool_terms.iter().skip(2).any(|object| tokens().any(|token| token.term == *object))
                    && re!(
                        r"(?i)confirmed|completed|created|placed|processed|issued|scheduled|submitted|sent|made|done"
                    )
                    .is_match(words)
        };
        let was_retried = || successes().any(|other| tool_terms.iter().all(|term| other.setting.terms.contains(term)));
        if says_done && action.as_ref().is_some_and(names_it) && !was_retried() {
            return Some(Check::Contradicted(cite));
        }
        // Only the call that failed could have told of this.
        let is_known = |token: &Token| successes().any(|passage| passage.has(&token.term));
        let is_its_matter = |token: &&Token| tool_terms.contains(&token.term) && !is_known(token);
        let is_unfounded = !tokens().any(|token| is_about_calls(&token.term) || token.term == "down")
            && !self.is_about(failure)
            && content.iter().take(2).any(is_its_matter)
            && 2 * content.iter().filter(|token| is_known(token)).count() < content.len();
        is_unfounded.then_some(Check::Absent)
    }
}
