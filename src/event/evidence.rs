//! What a verifier may ask about the world, and the answers so far.

use super::Digest;
use super::fault::Fault;
use super::question::{Question, Replies};
use super::record::{Blob, to_json};
use super::run::{Run, StepResult};
use crate::pattern::re;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// An entry this large is stored alone, so that the next attempt's record can share it.
const OWN_BLOB_BYTES: usize = 2048;

/// A question about the world. Evidence is keyed by it, so rules can be added and reordered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    File {
        path: String,
    },
    /// A file as it stood before the task.
    BaseFile {
        path: String,
    },
    /// The paths that differ from the base.
    Changes,
    /// The paths that match one of the globs and, if given, hold a match of the regular expression.
    Search {
        globs: Vec<String>,
        holding: Option<String>,
    },
    Run(Run),
    Entail {
        premise: String,
        hypothesis: String,
    },
    Judge(Question),
}

impl Probe {
    pub fn describe(&self) -> String {
        match self {
            Self::File { path } => format!("the file {path}"),
            Self::BaseFile { path } => format!("the file {path} as it was before"),
            Self::Changes => "the list of changed files".into(),
            Self::Search { globs, .. } => format!("a search of {}", globs.join(", ")),
            Self::Run(run) => format!("a run of `{}`", run.steps.first().map_or("", |step| &step.command)),
            Self::Entail { hypothesis, .. } => format!("the model's reading of {hypothesis:?}"),
            Self::Judge(question) => format!("the judge's view of {:?}", question.claim),
        }
    }
}

/// "No such file" and "timed out" are observations. An outage is not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    File(Option<File>),
    Paths(Vec<String>),
    Steps(Vec<StepResult>),
    Entailment(Entailment),
    Replies(Replies),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// Byte for byte as long as the file, so that offsets hold. Empty where `unread`.
    pub text: String,
    /// It exists, but is a folder, binary or too large to keep.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unread: bool,
}

/// Probabilities in ten-thousandths: whole numbers replay the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entailment {
    pub entails: u16,
    pub contradicts: u16,
}

/// Which of the two models reads a text. A few foreign names do not make it foreign.
pub fn is_english(text: &str) -> bool {
    let in_other_scripts = text.chars().filter(|letter| letter.is_alphabetic() && *letter > '\u{24f}').count();
    let english = re!(r"(?i)(?-u:\b)(the|is|are|was|were|has|have|of|and|to|with|for|it|you|your)(?-u:\b)");
    let foreign = re!(
        r"(?:^| )(?i:el|la|los|las|del|que|und|der|das|ist|nicht|ein|eine|les|des|est|une|pour|não|uma|het|een|il|che|och|är|jest) "
    );
    8 * in_other_scripts <= text.chars().count()
        && foreign.find_iter(text).count() <= 1 + english.find_iter(text).count()
}

/// A write-back to a folder workspace, made after the record is committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// A whole file, written while the workspace is as it was judged.
    Report {
        path: String,
        text: String,
    },
    Plan(PlanEdit),
}

/// `State` lines and a log, written while those units are as they were judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanEdit {
    pub path: String,
    pub units: Vec<UnitState>,
    pub log_path: String,
    /// Starts the log if there is none, or if `overwrite` is set.
    pub log_header: String,
    pub log_section: String,
    pub overwrite: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitState {
    pub index: usize,
    pub judged: Digest,
    pub state: String,
}

/// Why a verifier returned no judgment.
#[derive(Debug)]
pub enum Halt {
    /// It asked for evidence that is not there yet.
    Pending,
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub type Asked<T> = Result<T, Halt>;

/// Like `collect`, but runs to the end, so that one round gathers everything that is missing.
pub fn ask_all<T>(answers: impl IntoIterator<Item = Asked<T>>) -> Asked<Vec<T>> {
    answers.into_iter().collect::<Vec<_>>().into_iter().collect()
}

#[derive(Debug, Default)]
pub struct Evidence {
    known: BTreeMap<Probe, Observation>,
    missing: RefCell<BTreeSet<Probe>>,
}

impl Evidence {
    fn ask<'a, T>(&'a self, probe: Probe, read: impl FnOnce(&'a Observation) -> Option<T>) -> Asked<T> {
        self.known.get(&probe).and_then(read).ok_or_else(|| {
            self.missing.borrow_mut().insert(probe);
            Halt::Pending
        })
    }

    fn ask_file(&self, probe: Probe) -> Asked<Option<&File>> {
        self.ask(probe, |it| if let Observation::File(file) = it { Some(file.as_ref()) } else { None })
    }

    fn ask_paths(&self, probe: Probe) -> Asked<&[String]> {
        self.ask(probe, |it| if let Observation::Paths(paths) = it { Some(&paths[..]) } else { None })
    }

    pub fn file(&self, path: &str) -> Asked<Option<&File>> {
        self.ask_file(Probe::File { path: path.into() })
    }

    pub fn base_file(&self, path: &str) -> Asked<Option<&File>> {
        self.ask_file(Probe::BaseFile { path: path.into() })
    }

    pub fn changes(&self) -> Asked<&[String]> {
        self.ask_paths(Probe::Changes)
    }

    pub fn search(&self, globs: &[impl AsRef<str>], holding: Option<&str>) -> Asked<&[String]> {
        let globs = globs.iter().map(|glob| glob.as_ref().to_owned()).collect();
        self.ask_paths(Probe::Search { globs, holding: holding.map(str::to_owned) })
    }

    pub fn run(&self, run: Run) -> Asked<&[StepResult]> {
        self.ask(Probe::Run(run), |it| if let Observation::Steps(steps) = it { Some(&steps[..]) } else { None })
    }

    pub fn entailment(&self, premise: &str, hypothesis: &str) -> Asked<Entailment> {
        let probe = Probe::Entail { premise: premise.into(), hypothesis: hypothesis.into() };
        self.ask(probe, |it| if let Observation::Entailment(scores) = it { Some(*scores) } else { None })
    }

    pub fn replies(&self, question: Question) -> Asked<&Replies> {
        self.ask(Probe::Judge(question), |it| if let Observation::Replies(replies) = it { Some(replies) } else { None })
    }

    /// `None` if the judge was never asked.
    pub fn judge_tokens(&self) -> Option<u64> {
        let tokens = |observation: &Observation| {
            if let Observation::Replies(replies) = observation { Some(replies.tokens) } else { None }
        };
        self.known.values().filter_map(tokens).reduce(u64::saturating_add)
    }

    pub fn take_missing(&mut self) -> Vec<Probe> {
        self.missing.take().into_iter().collect()
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = (Probe, Observation)>) {
        self.known.extend(entries);
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&Probe, &Observation)> {
        self.known.iter()
    }

    /// Each blob is a JSON list of `[probe, observation]`.
    pub fn to_blobs(&self) -> Vec<Blob> {
        let (large, small): (Vec<_>, Vec<_>) = self.entries().partition(|entry| to_json(entry).len() >= OWN_BLOB_BYTES);
        let together = (!small.is_empty()).then(|| Blob::json(&small));
        large.iter().map(|entry| Blob::json(&[entry])).chain(together).collect()
    }

    pub fn from_blobs<'a>(blobs: impl IntoIterator<Item = &'a [u8]>) -> serde_json::Result<Self> {
        let mut evidence = Self::default();
        for blob in blobs {
            evidence.extend(serde_json::from_slice::<Vec<_>>(blob)?);
        }
        Ok(evidence)
    }
}
