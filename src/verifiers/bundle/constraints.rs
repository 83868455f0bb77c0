use super::input::Bundle;
use crate::event::evidence::{Asked, ask_all};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use crate::verifiers::code::work::Work;
use crate::verifiers::opinion::Opinion;
use crate::verifiers::words::{excerpt, has_identifier};
use serde_json::Value;

pub static RULE: Rule = Rule {
    name: "constraints",
    severity: Severity::Critical,
    doc: "The new code uses nothing in `constraints.forbidden`, and follows `constraints.patterns`.

Each is checked in the source where it names something that can be found there, and otherwise goes to
the judge or is marked \"not assessed\". A pattern that is not found is a warning.

- Bad: `\"forbidden\": [\"eval\"]`, and the code calls `eval(text)`.
- Good: the code parses the text.",
};

#[derive(Default)]
pub struct Constraints {
    pub notes: Vec<Note>,
    pub kept: Vec<String>,
    pub not_assessed: Vec<String>,
}

/// The words of a sentence that can only be code: quoted, called, dotted, joined or in inner capitals.
pub fn code_names(sentence: &str) -> Vec<&str> {
    let found = re!(r"`([^`]+)`|([A-Za-z_][A-Za-z0-9_.]*!?)\(|(@?[A-Za-z_][A-Za-z0-9]*(?:(?:[_./]|::)[A-Za-z0-9_]{2,})+|@[a-z_]+|[A-Za-z][a-z0-9]+[A-Z][A-Za-z0-9]*)").captures_iter(sentence);
    let names =
        found.filter_map(|found| found.iter().skip(1).flatten().next()).map(|it| it.as_str().trim_end_matches("()"));
    names.filter(|name| !matches!(*name, "JavaScript" | "TypeScript" | "Node.js" | "GitHub" | "and/or")).collect()
}

fn entries(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or_else(|| value.as_str().into_iter().collect(), |list| list.iter().filter_map(Value::as_str).collect())
}

pub fn check(case: &Case, bundle: &Bundle, work: &Work) -> Asked<Constraints> {
    let constraints = &bundle.constraints;
    let is_prohibition = |text: &&str| re!(r"(?i)^(no|never|avoid|do not|don't|must not)(?-u:\b)").is_match(text);
    let (banned, others): (Vec<&str>, Vec<&str>) =
        entries(constraints).into_iter().chain(entries(&constraints["patterns"])).partition(is_prohibition);
    let mut checked = Constraints::default();
    let mut unread = Vec::new();
    for text in entries(&constraints["forbidden"]).into_iter().chain(banned) {
        match find_forbidden(work, text) {
            Some(Some((at, name))) => checked.notes.push(RULE.note(
                at,
                format!("The code uses {name}, which the bundle forbids (\"{text}\")."),
                format!("Do it without {name}."),
            )),
            Some(None) => checked.kept.push(text.into()),
            None => unread.push((text, format!("The code keeps to this prohibition: {text}"))),
        }
    }
    for text in others {
        let mut names = code_names(text);
        names.extend(re!(r"(?i)(?-u:\b)(protocol|dataclass|enum|pathlib|namedtuple|typeddict|pydantic|argparse|logging|async)(?:e?s)?(?-u:\b)").captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())));
        let is_used = |name: &&str| {
            work.own_sources().iter().any(|it| it.source.code.to_lowercase().contains(&name.to_lowercase()))
        };
        let is_demand = entries(&constraints["patterns"]).contains(&text)
            && !re!(r"(?i)(?-u:\b)(if|where|when|prefer|instead|rather)(?-u:\b)").is_match(text);
        if names.iter().any(is_used) {
            checked.kept.push(text.into());
        } else if let Some(name) = names.first().filter(|_| is_demand && !work.own_sources().is_empty()) {
            checked.notes.push(
                RULE.note(
                    "constraints.patterns",
                    format!("\"{text}\" asks for {name}, which the new code does not use."),
                    format!("Use {name}."),
                )
                .at_most(Severity::Warning),
            );
        } else {
            unread.push((text, format!("The code follows this constraint: {text}")));
        }
    }
    let listing = work.listing();
    for ((text, _), opinion) in unread.iter().zip(ask_all(
        unread.iter().map(|(_, claim)| case.opinion("the source code that a task delivered", claim, &listing)),
    )?) {
        match opinion {
            Opinion::Supported(_) => checked.kept.push((*text).into()),
            Opinion::Contradicted(answer) => {
                let message = format!(
                    "The judge finds \"{text}\" broken at `{}`: {}",
                    excerpt(&answer.quote, 80),
                    excerpt(&answer.reason, 200)
                );
                checked
                    .notes
                    .push(RULE.note("constraints", message, "Keep to the constraint.").at_most(Severity::Warning));
            }
            _ => checked.not_assessed.push((*text).into()),
        }
    }
    Ok(checked)
}

/// `None` if the text names nothing that can be looked for; else where it is used, if it is.
fn find_forbidden<'t>(work: &Work, text: &'t str) -> Option<Option<(String, &'t str)>> {
    // What follows "use" or "instead" is what to do, not what to avoid.
    let banned = re!(r"(?i)[;:,(—-]\s*(use|prefer)(?-u:\b)| instead| except| outside| unless")
        .find(text)
        .map_or(text, |advice| &text[..advice.start()]);
    let mut names = code_names(banned);
    let is_filler = |word: &&str| {
        re!(r"(?i)^(no|never|avoid|do|not|don't|must|use|using|of|the|any|call|calls|calling|to|import|imports|importing|module|package|library|crate|statements?|functions?|keyword|blocks?|or|and)$").is_match(word)
    };
    let plain: Vec<&str> = banned
        .split([' ', ','])
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty() && !is_filler(word))
        .collect();
    if names.is_empty() && (plain.len() == 1 || banned.contains(" or ") && plain.len() == 2) {
        names = plain;
    }
    let used = |name: &'t str| {
        work.own_sources().iter().find_map(|of| {
            let source = &of.source;
            let is_use = |(at, _): &(usize, &str)| {
                let line = source.code[source.code[..*at].rfind('\n').map_or(0, |it| it + 1)..]
                    .lines()
                    .next()
                    .unwrap_or_default();
                let in_text = source
                    .literals
                    .iter()
                    .any(|it| it.is_text && it.range.contains(at) && it.value.trim_start_matches("node:") != name);
                let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
                has_identifier(line, name)
                    && !source.code[..*at].ends_with(is_part)
                    && !source.code[at + name.len()..].starts_with(is_part)
                    && !in_text
                    && of.is_new(*at)
            };
            source.code.match_indices(name).find(is_use).map(|(at, _)| (source.place(at), name))
        })
    };
    (!names.is_empty()).then(|| names.into_iter().find_map(used))
}
