//! Builds better questions from a task's own words, `query` and `items`. It invents no name or period.

use super::names::Name;
use super::prompt::{Form, Mention, Prompt};
use super::vocabulary::{Class, PeriodNeed};
use super::{Plan, rules};
use crate::event::{Note, Severity};

/// Splitting a task among more people than this is advice enough.
const MAX_QUESTIONS: usize = 20;

/// Replaces the advice in `notes` with questions, where some can be built that pass every check.
pub fn improve(plan: &Plan, task: usize, notes: &mut [Note]) {
    let prompt = &plan.prompts[task];
    let passes = |question: &String| {
        let notes = rules::check_task(plan, task, &Prompt::read(question, plan.settings));
        notes.iter().all(|note| note.ceiling < Severity::Critical || !rules::is_about_wording(note))
    };
    let ways = [without_the_order, mended_in_place, from_templates];
    let mut built = ways.iter().filter_map(|way| way(plan, prompt));
    let Some(questions) =
        built.find(|questions| (1..=MAX_QUESTIONS).contains(&questions.len()) && questions.iter().all(passes))
    else {
        return;
    };
    for note in notes.iter_mut().filter(|note| note.ceiling == Severity::Critical && rules::is_about_wording(note)) {
        note.fix = questions.join("\n");
    }
}

/// "Tell me which carrier has parcel P-1." already holds its question.
fn without_the_order(_: &Plan, prompt: &Prompt) -> Option<Vec<String>> {
    let start = match prompt.form {
        Form::Open(_) => 0,
        _ => {
            let (at, _) = prompt.plain_tokens().find(|(_, token)| token.is(Class::Question))?;
            // An embedded question keeps its word order only where the question word is its subject.
            (at + 1..at + 3).any(|verb| prompt.is(verb, Class::Auxiliary)).then_some(prompt.tokens[at].span.start)?
        }
    };
    let mut letters = prompt.text[start..].trim().trim_end_matches(['.', '!', '?', ' ']).chars();
    Some(vec![letters.next()?.to_uppercase().chain(letters).chain(['?']).collect()])
}

/// Keeps the question, with one full name in place of its names and a period added where it lacks one.
fn mended_in_place(plan: &Plan, prompt: &Prompt) -> Option<Vec<String>> {
    let people: Vec<&Name> = prompt.people().take(MAX_QUESTIONS + 1).collect();
    let (first, last) = (people.first()?, people.last()?);
    let between = first.tokens.start..last.tokens.end;
    let only_joined = between
        .clone()
        .filter_map(|at| prompt.plain(at))
        .all(|token| !token.is_content_word() || token.folded == "well");
    if !matches!(prompt.form, Form::Open(_)) || !only_joined {
        return None;
    }
    let span = prompt.span(&between);
    let ending = if prompt.tokens[between.end - 1].possessive { "'s" } else { "" };
    let mut rest = prompt.text[span.end..].trim_end().trim_end_matches(['.', '?', ' ']).to_owned();
    if let Some(asked) = &prompt.asked
        && asked.metric.period != PeriodNeed::Never
        && prompt.periods.is_empty()
    {
        rest = format!("{rest} {}", period(plan, prompt)?);
    }
    let start = prompt.text[..span.start].trim_start();
    people.iter().map(|name| Some(format!("{start}{}{ending}{rest}?", full_name(plan, prompt, name)?))).collect()
}

fn from_templates(plan: &Plan, prompt: &Prompt) -> Option<Vec<String>> {
    let mut people: Vec<&str> =
        prompt.people().take(MAX_QUESTIONS + 1).map(|name| full_name(plan, prompt, name)).collect::<Option<_>>()?;
    if people.is_empty() {
        people = plan.input.items.iter().take(MAX_QUESTIONS + 1).map(|item| item.entity).collect();
        people.dedup();
    }
    let asked = prompt.asked.as_ref()?;
    let is_asked = |mention: &&Mention| {
        mention.tokens == asked.tokens || mention.name != asked.name && prompt.head.contains(&mention.tokens.start)
    };
    let metrics = prompt.mentions.iter().filter(is_asked).take(MAX_QUESTIONS);
    let pairs = metrics.flat_map(|mention| people.iter().map(move |person| (mention, person)));
    pairs.map(|(mention, person)| fill(plan, prompt, mention, person)).collect()
}

fn fill(plan: &Plan, prompt: &Prompt, mention: &Mention, person: &str) -> Option<String> {
    let template = mention.metric.question.as_ref()?;
    let kind = prompt
        .before(mention.tokens.start, 1)
        .filter(|word| word.is_content_word() && word.classes.is_empty() && prompt.plain[mention.tokens.start - 1]);
    let metric = prompt.quote(&(mention.tokens.start - usize::from(kind.is_some())..mention.tokens.end));
    let project = prompt
        .names
        .iter()
        .find(|name| prompt.before(name.tokens.start, 1).is_some_and(|label| label.folded == "project"));
    let period = if template.contains("{period}") { period(plan, prompt)? } else { String::new() };
    let project = project.map_or(String::new(), |name| format!(" on project {}", prompt.quote(&name.tokens)));
    // Slot by slot, so that braces in the task's own words stay text.
    let filled = template.split(['{', '}']).enumerate().map(|(index, part)| match part {
        _ if index % 2 == 0 => part,
        "metric" => metric,
        "person" => person,
        "verb" if kind.is_some() => "record",
        "verb" => "work",
        "project" => &project,
        "period" => &period,
        other => other,
    });
    Some(filled.collect())
}

fn full_name<'a>(plan: &Plan<'a>, prompt: &Prompt<'a>, name: &Name) -> Option<&'a str> {
    if plan.is_whole(name) {
        return Some(prompt.spelling(name));
    }
    match plan.full_names.get(name.words.iter().max_by_key(|word| word.len())?)?[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// The task's own complete period, else the query's if it has just one and the task does not name another.
fn period(plan: &Plan, prompt: &Prompt) -> Option<String> {
    let source = match (prompt.complete_period(), &plan.query) {
        (Some(_), _) => prompt,
        (None, Some(query)) if query.periods.len() == 1 => query,
        _ => return None,
    };
    let period = source.complete_period()?;
    let is_in_source = |at: usize| {
        !prompt.tokens[at].is(Class::Month) || period.tokens.clone().any(|other| source.word(other) == prompt.word(at))
    };
    if !prompt.periods.iter().flat_map(|own| own.tokens.clone()).all(is_in_source) {
        return None;
    }
    let text = source.quote(&period.tokens);
    Some(match text.split_once(' ') {
        Some((lead, rest)) if source.tokens[period.tokens.start].is(Class::Preposition) => {
            let lead = lead.to_lowercase();
            format!("{} {rest}", if matches!(&*lead, "for" | "of") { "in" } else { &lead })
        }
        _ => format!("in {text}"),
    })
}
