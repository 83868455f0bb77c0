//! One small question for the judge, and what counts as an answer.

use serde::{Deserialize, Serialize};

const MIN_QUOTE_CHARS: usize = 4;

/// Does `material` show that `claim` holds?
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Question {
    /// What the material is, in our own words: "the source of a test".
    pub about: String,
    pub claim: String,
    pub material: String,
}

/// What the judge said, unparsed: a first reply and perhaps a repair.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replies {
    pub replies: Vec<Reply>,
    pub tokens: u64,
    /// Why it was not asked, or did not reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// It ended by itself: no refusal and no cut-off.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub quote: String,
    pub reason: String,
    pub answer: Stance,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stance {
    Supported,
    Contradicted,
    Unknown,
}

impl Reply {
    /// The answer, or what is wrong with the reply, in words for the judge.
    pub fn answer(&self, material: &str) -> Result<Answer, String> {
        if !self.complete {
            return Err("the reply was refused or cut off".into());
        }
        let answer: Answer = serde_json::from_str(&self.text)
            .map_err(|error| format!("the reply is not the JSON object asked for: {error}"))?;
        let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let quote = spaced(&answer.quote);
        let is_quoted = quote.chars().count() >= MIN_QUOTE_CHARS && spaced(material).contains(&quote);
        if answer.answer != Stance::Unknown && !is_quoted {
            return Err("the quote does not occur in the material".into());
        }
        Ok(answer)
    }
}
