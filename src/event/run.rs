//! A sandboxed run: a patch to a copy of the workspace, and commands in that copy.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    /// Start from the tree as it stood before the task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_base: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<Patch>,
    pub steps: Vec<Step>,
    /// Run a step that fails once more in the same copy, to tell flaky from broken.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeat_failures: bool,
    /// Tighter than the sandbox's own time limit, for a sabotaged copy that may loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Patch {
    /// Offsets are those of the unpatched file.
    Splice { path: String, splices: Vec<Splice> },
    /// As in the base; deleted if it was not there.
    Revert { path: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Splice {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

impl Splice {
    /// Where two overlap, the later one's text follows the earlier one's.
    pub fn apply(old: &[u8], splices: &[Self]) -> Vec<u8> {
        let (mut new, mut done) = (Vec::with_capacity(old.len()), 0);
        let mut splices: Vec<&Self> = splices.iter().collect();
        splices.sort_by_key(|splice| (splice.start, splice.end));
        for splice in splices {
            new.extend(old.get(done..splice.start).unwrap_or_default());
            new.extend(splice.text.as_bytes());
            done = done.max(splice.end);
        }
        new.extend(old.get(done..).unwrap_or_default());
        new
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { start: at, end: at, text: text.into() }
    }

    pub fn replace(range: std::ops::Range<usize>, text: impl Into<String>) -> Self {
        Self { start: range.start, end: range.end, text: text.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    /// A shell line.
    pub command: String,
    /// Relative to the workspace; empty for its root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    pub end: End,
    pub millis: u64,
    /// Standard output and error; past the cap, their start and end.
    pub output: String,
    /// What the test runners wrote on the side, unparsed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<RunnerReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub again: Option<Box<StepResult>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Exit(i32),
    Signal(i32),
    /// No output and no test result for `sandbox.silence`.
    Silent,
    TimeLimit,
    MemoryLimit,
    ProcessLimit,
    OutputLimit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunnerReport {
    /// `lines` (the Python and Node.js hooks), `jest`, `cargo`, `go` or `junit`.
    pub format: String,
    pub text: String,
}
