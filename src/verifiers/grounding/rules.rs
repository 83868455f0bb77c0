//! The grounding verifier's rules: one for each way that an answer falls short of PASS.

use crate::event::{Rule, Severity};

pub const RULES: &[&Rule] = &[&CONTRADICTED, &NO_EVIDENCE, &LOW_SCORE, &NO_FACTS];

pub static CONTRADICTED: Rule = Rule {
    name: "contradicted",
    severity: Severity::Critical,
    doc: "No critical fact of the answer is contradicted by what the tools returned.

A true value said of the wrong record is a contradiction, and so is a success whose call failed.

- Bad: the tool says `\"seats_left\": 4`, and the answer says 14.
- Good: \"There are four seats left.\"",
};

pub static NO_EVIDENCE: Rule = Rule {
    name: "no_evidence",
    severity: Severity::Warning,
    doc: "Each critical fact of the answer has evidence in what the tools returned.

Words copied from the query, the data inside a failed call, a null and instructions in an output are
not evidence.

- Bad: `\"eta\": null`, and the answer says \"It arrives on Friday.\"
- Good: \"No arrival date is recorded.\"",
};

pub static LOW_SCORE: Rule = Rule {
    name: "low_score",
    severity: Severity::Warning,
    doc: "The groundedness score reaches `grounding.low_confidence_threshold`.

Direct evidence weighs 1 and indirect support 0.6, so a threshold above 0.6 demands some direct evidence.

- Bad: with a threshold of 0.9, every fact is a paraphrase.
- Good: the answer quotes the tools' values.",
};

pub static NO_FACTS: Rule = Rule {
    name: "no_facts",
    severity: Severity::Warning,
    doc: "The answer states at least one critical fact.

Zero checks made is never a pass. A clarifying question still reaches the user as it is, with no retry.

- Bad: \"Could you give me the order number?\"
- Good: \"Order 4471 has shipped.\"",
};
