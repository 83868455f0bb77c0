use super::constraints::code_names;
use super::deliverables::Delivered;
use super::input::Bundle;
use super::report::Score;
use crate::event::evidence::{Asked, ask_all};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::paths::{candidates, first_present};
use crate::verifiers::code::results::{Results, Status};
use crate::verifiers::code::source::{Language, is_test_path};
use crate::verifiers::code::work::Work;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::{excerpt, has_identifier};
use schemars::JsonSchema;
use serde::Serialize;

pub static RULE: Rule = Rule {
    name: "refactor",
    severity: Severity::Critical,
    doc: "A refactor replaces what it supersedes, makes the named changes, and keeps the old tests passing.

Code can show that a named file or function is gone, or is there. If it shows nothing about the
directive and there is no judge, the outcome is `unsure`.

- Bad: \"Replace to_miles with convert\", and `to_miles` is still defined.
- Good: `convert` is there, and `to_miles` is gone.",
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RefactorSection")]
pub struct Section {
    directive_met: Score,
    supersession_complete: Score,
    changes_implemented: Score,
    no_regression: Score,
    verdict: Score,
}

/// A name that a sentence says must come or go, and whether it has.
struct Sign {
    must_go: bool,
    holds: bool,
    name: String,
}

pub fn check(
    case: &Case,
    bundle: &Bundle,
    work: &Work,
    delivered: &Delivered,
    old_tests: Option<&[Note]>,
    suite: Option<&Results>,
) -> Asked<(Section, Vec<Note>)> {
    let directive =
        bundle.refactor_context.as_ref().and_then(|it| it.refactor_directive.as_deref()).unwrap_or_default();
    let changes = bundle.refactor_context.iter().flat_map(|it| &it.design_changes).map(String::as_str);
    let sentences: Vec<&str> = [directive].into_iter().chain(changes).collect();
    let signs = ask_all(sentences.iter().map(|sentence| signs(case, work, &delivered.target, sentence)))?;
    let mut notes = Vec::new();
    for (sentence, sign) in sentences
        .iter()
        .zip(&signs)
        .flat_map(|(sentence, signs)| signs.iter().map(move |sign| (sentence, sign)))
        .filter(|(_, sign)| !sign.holds)
    {
        let (state, fix) = if sign.must_go { ("is still there", "Remove") } else { ("is not in the code", "Add") };
        notes.push(RULE.note(
            "refactor_context",
            format!("\"{}\", but {} {state}.", excerpt(sentence, 160), sign.name),
            format!("{fix} {}.", sign.name),
        ));
    }
    let score = |signs: &mut dyn Iterator<Item = &Sign>| {
        signs.map(|sign| if sign.holds { Score::Pass } else { Score::Fail }).max().unwrap_or(Score::NotAssessed)
    };
    let deletes = bundle.files.iter().any(|file| file.is_to_go());
    let supersession_complete = match score(&mut signs.iter().flatten().filter(|sign| sign.must_go)) {
        _ if !delivered.left_behind.is_empty() => Score::Fail,
        Score::NotAssessed if deletes => Score::Pass,
        other => other,
    };
    let mut directive_met = score(&mut signs.iter().flatten());
    let mut doubt = |message: String, fix: &str| {
        notes.push(RULE.note("refactor_context", message, fix).at_most(Severity::Warning));
        Score::Partial
    };
    if work.changes.is_some() && work.is_stand_in && !deletes {
        directive_met = doubt("No source file differs from the base.".into(), "Make the refactor.");
    } else if directive_met == Score::NotAssessed {
        directive_met = match case.opinion(
            "the source code after a refactor",
            &format!("The code is as this directive asks: {directive}"),
            &work.listing(),
        )? {
            Opinion::Supported(_) => Score::Pass,
            Opinion::NoJudge if supersession_complete == Score::Pass => Score::Pass,
            Opinion::Contradicted(answer) => doubt(
                format!("The judge finds the directive unmet: {}", excerpt(&answer.reason, 200)),
                "Finish the refactor.",
            ),
            _ => doubt(
                format!("The code shows nothing about the directive \"{}\".", excerpt(directive, 160)),
                "Name the functions, types or files that come and go in design_changes, or have a person read it.",
            ),
        };
    }
    let no_regression = match (old_tests, suite) {
        (Some(old), _) => Score::of(case.outcome(old)),
        (None, Some(suite)) if suite.failures().next().is_some() => {
            let failing: Vec<&str> = suite.failures().map(|it| it.title()).take(5).collect();
            notes.push(RULE.note(
                "refactor_context",
                format!("Tests fail after the refactor: {}.", failing.join(", ")),
                "Restore the behaviour that they check.",
            ));
            Score::Fail
        }
        (None, Some(suite)) if suite.with(Status::Pass).next().is_some() => Score::Pass,
        _ => Score::NotAssessed,
    };
    let changes_implemented = score(&mut signs[1..].iter().flatten());
    let verdict = if [directive_met, supersession_complete, no_regression].iter().any(|it| *it >= Score::Partial) {
        Score::Fail
    } else {
        Score::Pass
    };
    Ok((Section { directive_met, supersession_complete, changes_implemented, no_regression, verdict }, notes))
}

fn signs(case: &Case, work: &Work, target: &str, sentence: &str) -> Asked<Vec<Sign>> {
    let verbs = re!(
        r"(?i)(?-u:\b)(?:(delete|remove|drop|retire|eliminate|replace|rename|inline|instead of)|(add|create|introduce|with|to|into|by|use|uses|calls?|extract|move)|(from|in|inside|without|of|keep|keeping|so))(?-u:\b)"
    );
    let (mut must_go, mut from, mut parts) = (false, 0, Vec::new());
    let mut is_a_place = false;
    for verb in verbs.captures_iter(sentence) {
        parts.push((must_go, is_a_place, &sentence[from..verb.get_match().start()]));
        // In "remove the cache from store.py", the file is only where it happens.
        (must_go, is_a_place, from) = (verb.get(1).is_some(), verb.get(3).is_some(), verb.get_match().end());
    }
    parts.push((must_go, is_a_place, &sentence[from..]));
    let mut wanted = Vec::new();
    for (must_go, _, part) in parts.into_iter().filter(|(_, is_a_place, _)| !is_a_place) {
        // A capital inside a sentence marks a type or a constant, if the code before or after has it.
        let capitalised =
            re!(r" ([A-Z][A-Za-z0-9]+)(?-u:\b)").captures_iter(part).filter_map(|found| Some(found.get(1)?.as_str()));
        let is_declared = |name: &&str| {
            re!(r"(?i) (type|class|table|struct|function|enum|interface|trait|constant|method)").is_match(part)
                || work.sources.iter().any(|it| has_identifier(&it.source.code, name))
        };
        let names = code_names(part).into_iter().chain(capitalised.filter(is_declared));
        wanted.extend(names.map(|name| (must_go, name)));
    }
    wanted.sort_unstable();
    wanted.dedup();
    let is_reused = |name: &str| wanted.contains(&(false, name));
    let sign = |&(must_go, name): &(bool, &str)| {
        let is_present = match Language::of(name) {
            Some(_) => {
                let by_path =
                    first_present(case.evidence, &candidates(name, target, "design_changes").unwrap_or_default())?
                        .is_some();
                by_path
                    || !must_go && !case.evidence.search(&[format!("**/{}", globset::escape(name))], None)?.is_empty()
            }
            None => {
                let word = regex::escape(name.rsplit(['.', ':', '/']).next().unwrap_or(name));
                let defined = format!(
                    r"(?m)(def|class|func|fn|function|struct|enum|type|const|let|var|trait|interface)\s+(\([^)]*\)\s*)?{word}\b|^{word}\s*[:=]"
                );
                let holding = if must_go { defined } else { format!(r"\b{word}\b") };
                case.evidence.search(&[Language::GLOB], Some(&holding))?.iter().any(|path| !is_test_path(path))
            }
        };
        Ok(Sign { must_go, holds: is_present != must_go, name: name.into() })
    };
    ask_all(wanted.iter().filter(|(must_go, name)| !(*must_go && is_reused(name))).map(sign))
}
