use super::criterion::Checked;
use super::input::{Bundle, StateMachine, Transition};
use super::report::Score;
use crate::event::{Note, Outcome, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::results::{Results, Status};
use crate::verifiers::code::test_files::TestFiles;
use crate::verifiers::code::work::Work;
use crate::verifiers::words::{excerpt, terms};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeSet;

pub static RULE: Rule = Rule {
    name: "state_machine",
    severity: Severity::Critical,
    doc: "Each transition, guard and state of the bundle's state machine has evidence.

Evidence is a passing test that names the id, or the states and trigger, or the guard's condition.
Outside a steel thread, an assertion in the code that names a transition or guard counts too.

- Bad: `TR3` is listed, and no test mentions it.
- Good: `test_TR3_cancel_moves_new_to_cancelled` passes.",
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StateMachineSection")]
pub struct Section {
    transitions_verified: Vec<Verified>,
    transitions_missing: Vec<String>,
    guards_verified: Vec<Verified>,
    guards_missing: Vec<String>,
    states_verified: Vec<String>,
    invalid_prevention: Score,
    verdict: Score,
}

#[derive(Serialize, JsonSchema)]
struct Verified {
    id: String,
    evidence_type: &'static str,
    evidence: String,
}

/// A passing test, or an assertion in the work.
struct Witness {
    kind: &'static str,
    title: String,
    text: String,
    terms: BTreeSet<String>,
}

impl Witness {
    fn new(kind: &'static str, title: String, text: String) -> Self {
        Self { kind, title, terms: terms(&text), text }
    }

    /// `TR1` is in `testTR1_pay` but not in `TR12`.
    fn names(&self, id: &str) -> bool {
        let (text, wanted) = (self.text.to_ascii_lowercase(), id.to_ascii_lowercase());
        let stands_alone = |(at, _): (usize, &str)| {
            let (before, found, after) = (&self.text[..at], &self.text[at..], &self.text[at + id.len()..]);
            let starts = !before.ends_with(char::is_alphanumeric)
                || found.starts_with(char::is_uppercase) && !before.ends_with(char::is_uppercase);
            starts && !after.starts_with(|next: char| next.is_ascii_digit() || next.is_lowercase())
        };
        !id.is_empty() && text.match_indices(&wanted).any(stands_alone)
    }

    fn speaks_of(&self, phrase: &str, share: f64) -> bool {
        let wanted = terms(phrase);
        self.names(phrase)
            || !wanted.is_empty() && wanted.intersection(&self.terms).count() as f64 >= share * wanted.len() as f64
    }

    /// A test of a fresh object starts in the first state without naming it.
    fn shows(&self, transition: &Transition, first_state: Option<&str>) -> bool {
        let has = |part: &Option<String>| part.as_deref().is_some_and(|part| self.speaks_of(part, 1.0));
        has(&transition.trigger)
            && has(&transition.to_state)
            && (has(&transition.from_state) || transition.from_state.as_deref() == first_state)
    }
}

pub fn check(
    case: &Case,
    bundle: &Bundle,
    machine: &StateMachine,
    work: &Work,
    files: &TestFiles,
    criteria: &[Checked],
    suite: Option<&Results>,
) -> (Section, Vec<Note>) {
    let mut witnesses = Vec::new();
    let examined = criteria.iter().flat_map(|it| it.examined.credible.iter().copied());
    for result in examined.chain(suite.into_iter().flat_map(|suite| suite.with(Status::Pass))) {
        let located = files.locate(result);
        if located.is_empty() || located.iter().any(|(source, test)| source.checks_something(test)) {
            let text = located
                .iter()
                .map(|(source, test)| &source.text[test.range.clone()])
                .chain([&*result.id])
                .collect::<Vec<_>>()
                .join("\n");
            witnesses.push(Witness::new("test", format!("{} passes", result.title()), text));
        }
    }
    if bundle.context.steel_thread != Some(true) {
        for source in work.own_sources().iter().map(|it| &it.source) {
            let checks = re!(r"(?m)^.*\n.*(?-u:\b)(assert|raise|throw|panic|Err\(|errors\.New|Errorf).*$")
                .find_iter(source.text);
            let real = checks.filter(|found| {
                re!("assert|raise|throw|panic|Err").is_match(source.code_in(&found.range()))
                    && !source.is_test_code(found.end() - 1)
            });
            witnesses.extend(real.map(|found| {
                Witness::new(
                    "assertion",
                    format!("{}: {}", source.place(found.end() - 1), excerpt(found.as_str(), 120)),
                    found.as_str().into(),
                )
            }));
        }
    }
    let details = &machine.transitions_detail;
    let first_state = details.first().and_then(|first| first.from_state.as_deref());
    let sort = |ids: &[String], shows: &dyn Fn(&Witness, &str) -> bool| {
        let (mut verified, mut missing) = (Vec::new(), Vec::new());
        for id in ids {
            match witnesses.iter().find(|witness| witness.names(id) || shows(witness, id)) {
                Some(witness) => verified.push(Verified {
                    id: id.clone(),
                    evidence_type: witness.kind,
                    evidence: witness.title.clone(),
                }),
                None => missing.push(id.clone()),
            }
        }
        (verified, missing)
    };
    let (transitions_verified, transitions_missing) = sort(&machine.transitions_covered, &|witness, id| {
        details.iter().any(|it| it.id == id && witness.shows(it, first_state))
    });
    let (guards_verified, guards_missing) = sort(&machine.guards_enforced, &|witness, id| {
        let mut guards =
            details.iter().flat_map(|it| &it.guards).filter(|guard| guard["invariant_id"] == id || guard["id"] == id);
        guards.any(|guard| guard["condition"].as_str().is_some_and(|condition| witness.speaks_of(condition, 0.6)))
            || id.contains(' ') && witness.speaks_of(id, 0.6)
    });
    let is_entered = |state: &str| {
        details.iter().any(|it| {
            it.to_state.as_deref() == Some(state) && transitions_verified.iter().any(|verified| verified.id == it.id)
        })
    };
    let (states, states_missing) =
        sort(&machine.states_reached, &|witness, state| is_entered(state) || witness.speaks_of(state, 1.0));

    let note = |kind: &str, id: &String| {
        RULE.note(
            "state_machine",
            format!("No passing test shows the {kind} {id}."),
            format!("Add a test of {id}, with {id} in its name."),
        )
    };
    let mut notes: Vec<Note> = transitions_missing
        .iter()
        .map(|id| note("transition", id))
        .chain(guards_missing.iter().map(|id| note("guard", id)))
        .collect();
    // With no detail, a state's id may simply go by another name in the code.
    let ceiling = if details.is_empty() { Severity::Warning } else { Severity::Critical };
    notes.extend(states_missing.iter().map(|id| note("state", id).at_most(ceiling)));
    let refuses = witnesses.iter().any(|witness| {
        witness.kind == "test"
            && re!(r"(?i)invalid|illegal|unlisted|refus|reject|cannot|not.?allowed").is_match(&witness.title)
    });
    let section = Section {
        transitions_verified,
        transitions_missing,
        guards_verified,
        guards_missing,
        states_verified: states.into_iter().map(|state| state.id).collect(),
        invalid_prevention: if refuses { Score::Pass } else { Score::Partial },
        verdict: if case.outcome(&notes) == Outcome::Pass { Score::Pass } else { Score::Fail },
    };
    (section, notes)
}
