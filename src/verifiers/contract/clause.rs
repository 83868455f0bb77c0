//! One decided point of a contract, and the rules that they fall under.

use crate::event::{Rule, Severity};

pub const RULES: &[&Rule] = &[&FIELD_COVERAGE, &TYPE_CONFORMANCE, &CONSTRAINT_SATISFACTION, &PROSE_CLAUSE];

pub static FIELD_COVERAGE: Rule = Rule {
    name: "field_coverage",
    severity: Severity::Critical,
    doc: "The Result is not empty, and has every field that B requires.

Extra fields are fine, and null does not cover a required one. Where a prose Result does not give a
field's value, the point is undecided.

- Bad: B is `{crates: ℕ, kg: ℝ}`, and the Result is `{\"crates\": 4}`.
- Good: `{\"crates\": 4, \"kg\": 61.5}`",
};

pub static TYPE_CONFORMANCE: Rule = Rule {
    name: "type_conformance",
    severity: Severity::Critical,
    doc: "Each field of the Result has the type that B gives it.

In JSON, `\"12\"` is not a number. A type whose name is unknown leaves the point undecided.

- Bad: `crates: ℕ`, and the Result has `-4`.
- Good: `4`",
};

pub static CONSTRAINT_SATISFACTION: Rule = Rule {
    name: "constraint_satisfaction",
    severity: Severity::Critical,
    doc: "Each predicate of P holds of the input and the Result.

Arithmetic is exact in decimals. A predicate that cannot be read, or that names a value nobody gave,
is undecided: it is never skipped as if it held.

- Bad: `gross = net + vat`, with 24.2, 19.99 and 4.2.
- Good: `gross` is 24.19.",
};

pub static PROSE_CLAUSE: Rule = Rule {
    name: "clause",
    severity: Severity::Critical,
    doc: "Each clause of a prose contract is borne out by the Result.

Thresholds, counts, exit codes, literal values and files are compared first; then the entailment model
reads what is left, and then the judge. A clause that none of them settles is undecided.

- Bad: B asks for at least 140 tests, and the Result reports 129.
- Good: the Result reports 146.",
};

/// Worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It is about circumstances, which the plan does not show.
    Noted,
    Met,
    Undecided,
    Violated,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["noted", "met", "undecided", "violated"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub rule: &'static Rule,
    pub text: String,
    pub standing: Standing,
    /// The values, or the words of the Result, that decided it.
    pub because: String,
}

impl Clause {
    pub fn new(rule: &'static Rule, text: impl Into<String>, standing: Standing, because: impl Into<String>) -> Self {
        Self { rule, text: text.into(), standing, because: because.into() }
    }

    pub fn describe(&self) -> String {
        let standing = self.standing.name();
        format!(
            "{} {standing}: {} ({})",
            self.rule.name.replace('_', " "),
            crate::verifiers::words::excerpt(&self.text, 300),
            self.because
        )
    }
}
