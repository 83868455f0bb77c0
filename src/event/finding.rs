//! Rules, and what they find.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that a rule found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// `<verifier>/<rule>`, as `umpired rules` lists it.
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// A field of the event, or a file and line.
    pub at: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

/// A rule's name, default severity and documentation. `umpired rules` and docs/rules.md print `doc`.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub doc: &'static str,
}

impl Rule {
    pub fn summary(&self) -> &'static str {
        self.doc.lines().next().unwrap_or_default()
    }

    pub fn note(&'static self, at: impl Into<String>, message: impl Into<String>, fix: impl Into<String>) -> Note {
        Note { rule: self, ceiling: Severity::Critical, at: at.into(), message: message.into(), fix: fix.into() }
    }
}

/// A finding before the configuration has weighed it.
#[derive(Clone, Debug)]
pub struct Note {
    pub rule: &'static Rule,
    /// A heuristic stays a warning whatever its rule's severity is.
    pub ceiling: Severity,
    pub at: String,
    pub message: String,
    pub fix: String,
}

impl Note {
    pub fn at_most(self, ceiling: Severity) -> Self {
        Self { ceiling, ..self }
    }

    pub fn into_finding(self, group: &str, severity: Severity) -> Finding {
        Finding {
            rule: format!("{group}/{}", self.rule.name),
            severity: severity.min(self.ceiling),
            message: self.message,
            fix: self.fix,
            at: self.at,
        }
    }
}
