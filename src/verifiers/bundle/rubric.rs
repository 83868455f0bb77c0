//! The report's scores for code and test quality. A check that was not made is never PASS.

use super::constraints::Constraints;
use super::criterion::Checked;
use super::report::Score;
use crate::event::Note;
use crate::event::evidence::Asked;
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::rules::quality::Quality;
use crate::verifiers::code::source::Language;
use crate::verifiers::code::test_files::TestFiles;
use crate::verifiers::code::work::Work;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::{counted, excerpt};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Mark {
    score: Score,
    notes: String,
}

impl Default for Mark {
    fn default() -> Self {
        Self { score: Score::NotAssessed, notes: "not assessed".into() }
    }
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct CodeMarks {
    types: Mark,
    docs: Mark,
    patterns: Mark,
    errors: Mark,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct TestMarks {
    coverage: Mark,
    assertions: Mark,
    edge_cases: Mark,
}

pub fn score(
    case: &Case,
    work: &Work,
    quality: &Quality,
    constraints: &Constraints,
    criteria: &[Checked],
    files: &TestFiles,
) -> Asked<(CodeMarks, TestMarks)> {
    let passed = |notes: String| Mark { score: Score::Pass, notes };
    let marked_down = |notes: &[Note]| {
        let score = Score::of(case.outcome(notes)).max(Score::Partial);
        (!notes.is_empty()).then(|| Mark {
            score,
            notes: notes.iter().take(3).map(|note| &*note.message).collect::<Vec<_>>().join(" "),
        })
    };
    let functions = work.own_sources().iter().flat_map(|it| it.functions()).count();
    let has_types = work.own_sources().iter().any(|it| it.source.language != Language::JavaScript);
    let all_of_them = |what: &str, applies: bool| {
        if applies && functions > 0 {
            passed(format!("{what} in the {}.", counted(functions, "new or changed function")))
        } else {
            Mark::default()
        }
    };
    let errors = match marked_down(&quality.swallowed_errors) {
        Some(mark) => mark,
        None if functions == 0 => Mark::default(),
        None => match case.opinion(
            "the source code that a task delivered",
            "Errors are handled appropriately.",
            &work.listing(),
        )? {
            Opinion::Supported(answer) => passed(excerpt(&answer.reason, 200)),
            Opinion::Contradicted(answer) => Mark { score: Score::Partial, notes: excerpt(&answer.reason, 200) },
            _ => Mark {
                notes: "No error is swallowed; whether the handling is apt is not assessed.".into(),
                ..Mark::default()
            },
        },
    };
    let patterns = marked_down(&constraints.notes).unwrap_or_else(|| {
        match (&constraints.kept[..], &constraints.not_assessed[..]) {
            ([], []) => Mark { notes: "The bundle has no constraints; not assessed.".into(), ..Mark::default() },
            (kept, []) => passed(format!("Kept: {}.", kept.join("; "))),
            (_, open) => Mark { notes: format!("not assessed: {}", open.join("; ")), ..Mark::default() },
        }
    });
    let code = CodeMarks {
        types: marked_down(&quality.untyped).unwrap_or_else(|| all_of_them("Types are declared", has_types)),
        docs: marked_down(&quality.undocumented)
            .unwrap_or_else(|| all_of_them("Documentation is present where public", true)),
        patterns,
        errors,
    };

    let credible: Vec<_> = criteria.iter().flat_map(|it| &it.examined.credible).collect();
    let shown = criteria.iter().filter(|it| it.examined.shows_the_work).count();
    if credible.is_empty() && shown == 0 {
        return Ok((code, TestMarks::default()));
    }
    let edge = re!(
        r#"(?i)raises|throws|rejects|is_err|should_panic|err == nil|empty|invalid|boundary|negative|zero|\(""\)|\(\[\]\)"#
    );
    let edges = credible
        .iter()
        .filter(|it| files.locate(it).iter().any(|(source, test)| edge.is_match(source.code_in(&test.range))))
        .count();
    let mark = |holds: bool, notes: String| Mark { score: if holds { Score::Pass } else { Score::Partial }, notes };
    let tests = TestMarks {
        coverage: mark(
            shown == criteria.len(),
            format!("Tests exercise the work for {shown} of {} criteria.", criteria.len()),
        ),
        assertions: mark(shown > 0, format!("{} with assertions that can fail.", counted(credible.len(), "test"))),
        edge_cases: mark(edges > 0, format!("{} of a boundary or an error.", counted(edges, "test"))),
    };
    Ok((code, tests))
}
