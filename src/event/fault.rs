//! Why an event cannot be verified. A fault becomes an `error` verdict and never blames the agent.

use super::{Finding, Note, Rule, Severity};

pub const GROUP: &str = "error";
pub const RULES: &[&Rule] = &[&MALFORMED, &LIMIT, &PRECONDITION, &WORKER];

pub static MALFORMED: Rule = Rule {
    name: "malformed",
    severity: Severity::Critical,
    doc: "The event is not JSON, has the wrong shape, or names no verifier.

The finding names the field and the cause. Mend the producer and send the event again.",
};

pub static LIMIT: Rule = Rule {
    name: "limit",
    severity: Severity::Critical,
    doc: "The event is past a stated limit of size, nesting or count.

Split the task, or send a git or folder workspace instead of inline files.",
};

pub static PRECONDITION: Rule = Rule {
    name: "precondition",
    severity: Severity::Critical,
    doc: "The verifier's own precondition is unmet.

For example, the work plan does not exist or one of its units is still running.",
};

pub static WORKER: Rule = Rule {
    name: "worker",
    severity: Severity::Critical,
    doc: "The worker could not do its part: a missing tool, a refused key, a long outage, a crash.

Such a verdict is never reused. Mend the cause and send the same event again.",
};

#[derive(Clone, Debug)]
pub struct Fault(pub Note);

impl Fault {
    pub fn malformed(at: impl Into<String>, cause: impl AsRef<str>) -> Self {
        Self::new(&MALFORMED, at, cause, "Correct the event and send it again; docs/events.md gives each shape.")
    }

    pub fn limit(at: impl Into<String>, cause: impl AsRef<str>) -> Self {
        Self::new(&LIMIT, at, cause, "Split the task into smaller events; docs/configuration.md lists the limits.")
    }

    pub fn new(rule: &'static Rule, at: impl Into<String>, cause: impl AsRef<str>, fix: impl Into<String>) -> Self {
        let at = at.into();
        let message = format!("{at}: {}", cause.as_ref());
        Self(rule.note(at, message, fix))
    }

    pub fn is_the_workers_doing(&self) -> bool {
        std::ptr::eq(self.0.rule, &WORKER)
    }

    pub fn into_finding(self) -> Finding {
        self.0.into_finding(GROUP, Severity::Critical)
    }
}
