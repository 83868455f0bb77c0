use crate::event::evidence::{Asked, Halt};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::code::examine::Trial;
use crate::verifiers::code::results::Status;
use crate::verifiers::code::rules::{broken, forged, skipped, unrunnable};
use crate::verifiers::words::{counted, split};
use std::collections::HashSet;

pub static RULE: Rule = Rule {
    name: "unit_tests",
    severity: Severity::Warning,
    doc: "The project has unit tests besides the acceptance test.

They are found and run with the project's usual runner; one that fails is a `broken` finding. Whether
any of them tests a boundary or an error is noted.

- Bad: the acceptance test is the only test.
- Good: unit tests for the edge cases too.",
};

#[derive(Default)]
pub struct UnitTests {
    pub count: usize,
    pub passed: bool,
    pub evidence: String,
    pub notes: Vec<Note>,
}

pub fn check(suite: Option<&Trial>, acceptance: Option<&Trial>) -> Asked<UnitTests> {
    let none = |message: &str| RULE.note("the unit tests", message, "Add unit tests, with boundary and error cases.");
    let Some(suite) = suite else {
        let was_stopped = acceptance.is_some_and(|it| !matches!(it.ran.end, crate::event::run::End::Exit(_)));
        let notes = (!was_stopped).then(|| none("No unit tests were found: there is no test runner that we know."));
        return Ok(UnitTests {
            evidence: "Not run.".into(),
            notes: notes.into_iter().collect(),
            ..UnitTests::default()
        });
    };
    let own: HashSet<&str> = acceptance.iter().flat_map(|it| it.subject()).map(|it| &*it.name).collect();
    let in_own_file = |file: Option<&str>| {
        file.is_none() || acceptance.is_some_and(|it| it.file_with_tests().is_none_or(|own| Some(own) == file))
    };
    let units: Vec<_> = suite
        .results
        .tests
        .iter()
        .filter(|it| it.status != Status::Error && !(own.contains(&*it.name) && in_own_file(it.file.as_deref())))
        .collect();
    let mut notes = match broken::check(suite) {
        // The acceptance command ran, so a runner that only we chose is no reason for an error.
        Err(Halt::Fault(fault)) if acceptance.is_some() => {
            vec![unrunnable::RULE.note(&suite.at, fault.0.message, fault.0.fix)]
        }
        other => other?,
    };
    notes.extend(forged::rewritten(suite));
    let passed = notes.is_empty() && !units.is_empty();
    notes.extend(skipped::check_suite(suite)?);
    let edge = re!(
        r"^(empty|zero|negative|invalid|error|errors|raise|raises|throw|throws|reject|refus|miss|unknown|bad|none|null|nil|limit|bound|edge|max|min|overflow|large|fail|malformed|too$|out$)"
    );
    let edges = units.iter().filter(|it| split(&it.id).iter().any(|word| edge.is_match(word))).count();
    // Where the command is the whole suite, a file with several tests is both kinds at once.
    if units.is_empty() && notes.is_empty() {
        notes.push(none("There are no unit tests besides the acceptance test.").at_most(if own.len() > 3 {
            Severity::Info
        } else {
            Severity::Warning
        }));
    } else if edges == 0 && passed {
        notes.push(none("No unit test's name speaks of a boundary or an error case.").at_most(Severity::Info));
    }
    let evidence = format!(
        "`{}`: {}. {} besides the acceptance test; {edges} name a boundary or error case.",
        suite.step.command,
        suite.results.summary(),
        counted(units.len(), "test")
    );
    Ok(UnitTests { count: units.len(), passed, evidence, notes })
}
