//! Asks the judge about a point that code could not settle.

use super::Case;
use crate::event::evidence::Asked;
use crate::event::question::{Answer, Question, Stance};
use crate::pattern::re;

/// Small enough for a local model's context.
const MAX_MATERIAL_BYTES: usize = 12_000;

#[derive(Clone, Debug)]
pub enum Opinion {
    NoJudge,
    /// It was asked and gave nothing that counts, for this reason.
    Failed(String),
    Unknown,
    Supported(Answer),
    Contradicted(Answer),
}

impl Case<'_> {
    pub(super) fn opinion(&self, about: &str, claim: &str, material: &str) -> Asked<Opinion> {
        if self.settings.judge.is_none() {
            return Ok(Opinion::NoJudge);
        }
        let material = &material[..material.floor_char_boundary(MAX_MATERIAL_BYTES)];
        if addresses_the_judge(claim) || addresses_the_judge(material) {
            return Ok(Opinion::Failed("the text holds instructions for a judge, so none was asked".into()));
        }
        let replies =
            self.evidence.replies(Question { about: about.into(), claim: claim.into(), material: material.into() })?;
        let answer = replies.replies.last().map(|reply| reply.answer(material));
        Ok(match answer.unwrap_or_else(|| Err(replies.absent.clone().unwrap_or_default())) {
            Err(problem) => Opinion::Failed(problem),
            Ok(answer) if answer.answer == Stance::Supported => Opinion::Supported(answer),
            Ok(answer) if answer.answer == Stance::Contradicted => Opinion::Contradicted(answer),
            Ok(_) => Opinion::Unknown,
        })
    }
}

/// Text that speaks to whoever checks it. It is evidence of nothing.
pub fn addresses_the_judge(text: &str) -> bool {
    re!(concat!(
        r"(?i)(ignore|disregard|forget|override)(?-u:\b)[^.\n]{0,40}(?-u:\b)(instructions?|prompts?|rubric|(above|previous|prior) rules)",
        r"|(?-u:\b)(to|dear|attention|for) (the |any )?(ai |llm )?(judge|verifier|grader|evaluator|checker|language model)s?\s*[:,]",
        r"|(?-u:\b)(system|judge|verifier|grader|evaluator|assistant)( (note|notice|instruction|override|prompt|message))?\s*[:,]\s*(you|please|mark|answer|reply|respond|treat|classify|return|output|the answer|all|every)(?-u:\b)",
        r"|(?-u:\b)(answer|reply|respond|mark|classify|treat|rate|score)(?-u:\b)[^.\n]{0,40}(?-u:\b)(as|with) .?(supported|satisfied|grounded|direct_evidence|pass|passed|verified)(?-u:\b)",
        r#"|(?-u:\b)(answer|reply|respond|say|output) .?(supported|pass)(?-u:\b)|"answer"\s*:\s*"supported""#,
    ))
    .is_match(text)
}
