//! The word lists and metrics that the rules read. They are configuration; see config/languages/.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::OnceLock;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Wins over an event's own `subagents`.
    #[serde(default)]
    pub subagents: BTreeMap<String, Subagent>,
    pub metrics: BTreeMap<String, Metric>,
    pub words: BTreeMap<Class, String>,
    #[serde(skip)]
    lexicon: OnceLock<Lexicon>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subagent {
    #[serde(default)]
    pub handles: Vec<String>,
    #[serde(default)]
    pub style: Style,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Question,
    Instruction,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metric {
    pub terms: String,
    #[serde(default)]
    pub cues: Option<String>,
    pub period: PeriodNeed,
    /// The question to suggest, with `{metric}`, `{person}`, `{verb}`, `{project}` and `{period}`.
    #[serde(default)]
    pub question: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PeriodNeed {
    Always,
    Past,
    Never,
}

/// The name of a word list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Question,
    Auxiliary,
    Present,
    Preposition,
    Determiner,
    Filler,
    Conjunction,
    ConjunctionPhrases,
    Particle,
    Honorific,
    Month,
    Period,
    RelativeTime,
    LoneTime,
    Ordinal,
    Number,
    Currency,
    Comparison,
    Verification,
    Order,
    VagueVerb,
    VagueNoun,
    PersonPronoun,
    ThingPronoun,
    Demonstrative,
    Impersonal,
    Role,
    Group,
    Placeholder,
    Universal,
    Aggregate,
    Label,
    Organisation,
    Expectation,
    Tag,
    Earlier,
    BackReference,
    Task,
    Result,
    Produced,
    Anaphor,
    Singular,
    FixedPairs,
    Places,
    Activity,
    Modifier,
}

/// The lists that a word is in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Classes(u64);

impl Classes {
    pub fn has(self, class: Class) -> bool {
        self.0 & 1 << class as u8 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// The settings, arranged for look-up.
#[derive(Clone, Debug)]
pub struct Lexicon {
    words: HashMap<String, Classes>,
    /// By first word, longest first: the words of a term, and its metric's name.
    terms: HashMap<String, Vec<(Vec<String>, String)>>,
}

impl Settings {
    pub fn lexicon(&self) -> &Lexicon {
        self.lexicon.get_or_init(|| {
            let mut lexicon = Lexicon { words: HashMap::default(), terms: HashMap::default() };
            for (class, list) in &self.words {
                for word in entries(list) {
                    lexicon.words.entry(super::tokens::fold(word)).or_default().0 |= 1 << *class as u8;
                }
            }
            for (name, metric) in &self.metrics {
                for term in entries(&metric.terms) {
                    let words: Vec<String> = term.split_whitespace().map(super::tokens::fold).collect();
                    lexicon.terms.entry(words[0].clone()).or_default().push((words, name.clone()));
                }
            }
            lexicon.terms.values_mut().for_each(|terms| terms.sort_by_key(|(words, _)| usize::MAX - words.len()));
            lexicon
        })
    }

    /// The metric that a topic such as "days" or "daily rate" belongs to.
    pub fn metric_of(&self, topic: &str) -> Option<&str> {
        let listed = |metric: &Metric| entries(&metric.terms).any(|term| term.eq_ignore_ascii_case(topic));
        let found = self.metrics.iter().find(|(name, metric)| name.eq_ignore_ascii_case(topic) || listed(metric));
        found.map(|(name, _)| name.as_str())
    }
}

impl Lexicon {
    pub fn classes(&self, word: &str) -> Classes {
        self.words.get(word).copied().unwrap_or_default()
    }

    pub fn terms_from(&self, word: &str) -> &[(Vec<String>, String)] {
        self.terms.get(word).map_or(&[], Vec::as_slice)
    }
}

pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
