use super::input::Specification;
use crate::event::evidence::{Asked, ask_all};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::examine::{Examined, Trial};
use crate::verifiers::code::source::Source;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::{excerpt, has_identifier, terms};
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeSet;

pub static RULE: Rule = Rule {
    name: "off_spec",
    severity: Severity::Warning,
    doc: "The acceptance test is a test of this specification.

Each clause is tied to the lines of the passing tests that carry its values and terms; comments do not
count. With a judge, it then reads the test against each clause.

- Bad: Then says \"the refund is 45\", and the test checks a greeting.
- Good: `assert refund(order) == 45`",
};

/// Of the specification's terms, at least this share is in the test or names the code that it calls.
const MIN_SHARE_OF_TERMS: f64 = 0.25;

/// How one clause is borne out.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Tie {
    pub satisfied: bool,
    pub evidence: String,
}

struct Line {
    place: String,
    code: String,
    terms: BTreeSet<String>,
}

pub fn check(
    case: &Case,
    specification: &Specification,
    trial: Option<&Trial>,
    examined: &Examined,
) -> Asked<([Tie; 3], Vec<Note>)> {
    let Some(trial) = trial.filter(|_| examined.shows_the_work) else {
        let tie = Tie {
            satisfied: false,
            evidence: "Not shown: there is no passing acceptance test that exercises the work.".into(),
        };
        return Ok(([tie.clone(), tie.clone(), tie], vec![]));
    };
    let lines = lines(trial, examined)?;
    let code: String = lines.iter().map(|line| format!("{}\n", line.code)).collect();
    let called = trial.work.functions().filter(|(_, function)| has_identifier(&code, &function.name));
    // What a called function says of itself explains a terse test, but cannot stand in for it.
    let explained = terms(&called.map(|(source, function)| &source.text[function.range.clone()]).collect::<String>());
    let in_test: BTreeSet<&String> = lines.iter().flat_map(|line| &line.terms).collect();
    let clauses = [("given", &specification.given), ("when", &specification.when), ("then", &specification.then)];
    let wanted = terms(&clauses.map(|(_, clause)| &**clause).join(" "));
    let weight = |term: &String| {
        if in_test.iter().any(|it| is_kin(it, term)) {
            1.0
        } else if explained.contains(term) {
            0.5
        } else {
            0.0
        }
    };
    // Only English prose shares its words with code.
    let is_comparable = wanted.iter().filter(|term| term.is_ascii()).count() * 2 > wanted.len();
    let is_on_topic =
        wanted.iter().map(weight).sum::<f64>() >= MIN_SHARE_OF_TERMS * wanted.len() as f64 && is_comparable;

    let opinions = ask_all(clauses.map(|(name, clause)| match clause.trim() {
        "" => Ok(Opinion::NoJudge),
        _ => case.opinion(
            "the source of a passing acceptance test",
            &format!("The test encodes this {name} clause: {clause}"),
            &code,
        ),
    }))?;
    let (mut ties, mut notes) = (<[Tie; 3]>::default(), Vec::new());
    for (((name, clause), opinion), tie) in clauses.into_iter().zip(opinions).zip(&mut ties) {
        let (own_terms, values) = (terms(clause), values(clause));
        let absent: Vec<&String> = values.iter().filter(|value| !carries(&code, value)).collect();
        let has_values = !values.is_empty() && absent.is_empty();
        let score = |line: &Line| {
            line.terms.iter().filter(|it| own_terms.iter().any(|term| is_kin(it, term))).count()
                + 2 * values.iter().filter(|it| carries(&line.code, it)).count()
        };
        let best = lines.iter().rev().max_by_key(|line| score(line)).filter(|line| score(line) > 0);
        let lacks_values = !absent.is_empty()
            && (name == "then" && 2 * absent.len() >= values.len()
                || absent.len() == values.len()
                    && !re!(r"(?i)such as|e\.g\.|example|between|like|more|less|least|most|over|under|up to")
                        .is_match(clause));
        let is_untouched = name == "then" && !has_values && own_terms.iter().map(weight).sum::<f64>() == 0.0;
        let doubt = match &opinion {
            _ if clause.trim().is_empty() => None,
            Opinion::Contradicted(answer) => Some(format!(
                "the judge reads `{}` otherwise: {}",
                excerpt(&answer.quote, 80),
                excerpt(&answer.reason, 200)
            )),
            Opinion::Failed(problem) => Some(format!("the judge's reading is missing: {problem}")),
            _ if lacks_values => Some(format!("its value {} is not in the test", absent[0])),
            Opinion::Supported(_) => None,
            _ if !is_on_topic && (is_comparable || !has_values && name == "then") || is_untouched => {
                Some("its terms are not in the test".into())
            }
            _ => None,
        };
        *tie = match (&doubt, &opinion, best) {
            (Some(doubt), ..) => Tie { satisfied: false, evidence: format!("Not shown: {doubt}.") },
            (_, Opinion::Supported(answer), _) => Tie {
                satisfied: true,
                evidence: format!(
                    "The judge quotes `{}`: {}",
                    excerpt(&answer.quote, 160),
                    excerpt(&answer.reason, 200)
                ),
            },
            (_, _, Some(line)) => {
                Tie { satisfied: true, evidence: format!("{}: {}", line.place, excerpt(&line.code, 160)) }
            }
            _ => Tie {
                satisfied: true,
                evidence: "No one line carries it; the test as a whole has the specification's terms.".into(),
            },
        };
        let fix = format!("Write the test in the specification's own values and terms: {}", excerpt(clause, 200));
        notes.extend(doubt.map(|doubt| RULE.note(&trial.at, format!("The {name} clause is not shown: {doubt}."), fix)));
    }
    Ok((ties, notes))
}

/// The code of the credible tests, and of their files outside any test: imports, fixtures, tables.
fn lines(trial: &Trial, examined: &Examined) -> Asked<Vec<Line>> {
    let credible: Vec<_> = examined.credible.iter().flat_map(|it| trial.files.locate(it)).collect();
    let mut sources: Vec<&Source> = credible
        .iter()
        .map(|(source, _)| *source)
        .chain(trial.test_file.and_then(|path| trial.files.source(path)))
        .collect();
    sources.sort_by_key(|source| &source.path);
    sources.dedup_by_key(|source| &source.path);
    let line = |path: &str, number: usize, code: &str| Line {
        place: format!("{path}:{number}"),
        code: code.to_owned(),
        terms: terms(code),
    };
    let mut lines = Vec::new();
    for source in sources {
        let mut code = source.code.clone();
        let counts = |range: &std::ops::Range<usize>| {
            credible.is_empty()
                || credible.iter().any(|(of, test)| {
                    of.path == source.path && test.range.start < range.end && range.start < test.range.end
                })
        };
        for test in source.tests.iter().filter(|test| !counts(&test.range)) {
            let blank: String =
                code[test.range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            code.replace_range(test.range.clone(), &blank);
        }
        lines.extend(
            (1..)
                .zip(code.lines())
                .filter(|(_, code)| !code.trim().is_empty())
                .map(|(number, code)| line(&source.path, number, code)),
        );
    }
    if let Some(path) = trial.test_file.filter(|path| lines.is_empty() && !path.is_empty()) {
        let text = trial.case.evidence.file(path)?.map_or("", |file| &file.text);
        lines.extend(
            (1..)
                .zip(text.lines())
                .filter(|(_, code)| !code.trim_start().starts_with('#'))
                .map(|(number, code)| line(path, number, code)),
        );
    }
    lines.extend(
        examined
            .credible
            .iter()
            .filter(|it| trial.files.locate(it).is_empty())
            .map(|it| Line { place: trial.files.place(it), ..line("", 0, &it.id) }),
    );
    Ok(lines)
}

/// Stems of one word may still differ in their ends: "compar" and "comparison".
fn is_kin(one: &str, other: &str) -> bool {
    one == other || one.len().min(other.len()) >= 4 && (one.starts_with(other) || other.starts_with(one))
}

/// Numbers, ids and quoted text.
fn values(clause: &str) -> Vec<String> {
    let found =
        re!(r#""([^"]+)"|“([^”]+)”|`([^`]+)`|(?:^|\s)'([^']+)'|([A-Za-z-]*[0-9](?:[0-9A-Za-z]|[.,:/-][0-9])*)"#)
            .captures_iter(clause);
    let values = found.filter_map(|found| {
        found.iter().skip(1).flatten().next().map(|it| it.as_str().trim_start_matches('-').to_owned())
    });
    values.filter(|value| !re!(r"^[0-9]+(st|nd|rd|th)$").is_match(value)).collect()
}

/// A number may be written another way in code: 1,000 as 1_000, 12.50 as 1250 cents, 15% as 0.15.
fn carries(code: &str, value: &str) -> bool {
    let number = |text: &str| text.replace([',', '_'], "").parse::<f64>().ok();
    let numbers = || re!(r"[0-9][0-9_]*(\.[0-9]+)?").find_iter(code).filter_map(|found| number(found.as_str()));
    let has_number = |wanted: f64| {
        numbers().any(|found| {
            [1.0, 100.0, 0.01, 1000.0, 60.0, 3600.0, 1024.0].iter().any(|scale| (found - wanted * scale).abs() < 1e-9)
        })
    };
    match number(value) {
        Some(wanted) => has_number(wanted),
        None if value.contains(|it: char| it.is_ascii_digit()) && !code.contains(value) => {
            value.split(|it: char| !it.is_ascii_digit()).filter_map(number).all(has_number)
        }
        None => code.to_lowercase().contains(&value.to_lowercase()) || terms(value).is_subset(&terms(code)),
    }
}
