use super::super::prompt::{Form, Mention, Prompt};
use super::super::tokens::{Kind, Token};
use super::super::vocabulary::{Class, PeriodNeed};
use super::Subject;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "context_completeness",
    severity: Severity::Critical,
    doc: "A question about a person's metric has the full name and, where time matters, a period with a year.

The subagent sees nothing but its prompt. The metrics are those of `dispatch.metrics`; a question
from another domain is only checked for slots that were never filled.

- Bad: `How many days did Ines work last month?`
- Good: `How many days did Ines VALDORA work in May 2026?`",
};

const ADD_NAME: &str = "Add the person's first and last name.";

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let prompt = subject.prompt;
    let placeholder = placeholder(prompt);
    if let Some(placeholder) = placeholder {
        let message = format!("The task has the placeholder \"{placeholder}\".");
        notes.push(subject.note(&RULE, message, "Put the real name or value in its place."));
    }
    let is_order = subject.plan.takes_orders(subject.task) && !matches!(prompt.form, Form::Open(_));
    let Some(asked) = prompt.asked.as_ref().filter(|_| !is_order) else { return };
    if placeholder.is_none() && !prompt.asks_for_people() && !names_a_person(subject) {
        let message = match prompt.people().next() {
            Some(name) => format!("\"{}\" is not a full name.", prompt.spelling(name)),
            None => format!("The task asks for {} but names no person.", asked.name),
        };
        notes.push(subject.note(&RULE, message, ADD_NAME));
    }
    if needs_a_period(prompt, asked) && prompt.complete_period().is_none() {
        let message = match prompt.periods.first() {
            Some(period) => format!("The period \"{}\" has no year.", prompt.quote(&period.tokens)),
            None => format!("The task asks for {} but names no period.", asked.name),
        };
        notes.push(subject.note(
            &RULE,
            message,
            "Add the period with its year: a month, quarter, week, date or range.",
        ));
    }
}

fn placeholder<'a>(prompt: &Prompt<'a>) -> Option<&'a str> {
    prompt.tokens.iter().enumerate().find_map(|(at, token)| {
        let is_letter = |next: &Token| {
            next.text.len() == 1
                && next.is_capitalised()
                && prompt.word(at + 2) != "."
                && prompt.name_at(at + 1).is_some_and(|name| !name.is_full())
        };
        let is_unfilled =
            token.kind == Kind::Slot && (prompt.asked.is_some() || prompt.text[token.span.clone()].starts_with('{'));
        let end = if is_unfilled
            && !super::independence::is_task_slot(token)
            && !prompt.before(at, 1).is_some_and(|it| it.is_mark("/"))
        {
            at + 1
        } else if token.is(Class::Role) && prompt.tokens.get(at + 1).is_some_and(is_letter) {
            at + 2
        } else {
            return None;
        };
        Some(prompt.quote(&(at..end)))
    })
}

fn names_a_person(subject: &Subject) -> bool {
    let prompt = subject.prompt;
    let is_real = |name: &&super::super::names::Name| {
        !prompt.tokens[name.tokens.clone()].iter().all(|token| token.is(Class::Placeholder))
    };
    // The first person is the one asked about; a later name may be a client's.
    let first = prompt.people().find(is_real);
    let is_inverted =
        first.is_some_and(|name| prompt.word(name.tokens.end) == "," && prompt.name_at(name.tokens.end + 1).is_some());
    let is_identified = |(at, token): (usize, &Token)| {
        let is_id = |next: usize| {
            prompt.plain(next).is_some_and(|it| it.kind == Kind::Id || it.kind == Kind::Number && it.text.len() > 2)
        };
        token.is(Class::Role) && (is_id(at + 1) || prompt.is(at + 1, Class::Label) && is_id(at + 2))
            || token.kind == Kind::Id && token.text.contains('@')
    };
    first.is_some_and(|name| subject.plan.is_whole(name)) || is_inverted || prompt.plain_tokens().any(is_identified)
}

fn needs_a_period(prompt: &Prompt, asked: &Mention) -> bool {
    let is_present = prompt
        .plain_tokens()
        .find(|(_, token)| token.is(Class::Auxiliary))
        .is_some_and(|(_, verb)| verb.is(Class::Present));
    let is_unit_price = prompt.word(asked.tokens.end) == "per";
    match asked.metric.period {
        PeriodNeed::Always => !is_unit_price,
        PeriodNeed::Past => {
            !is_present || !prompt.periods.is_empty() || prompt.head.clone().any(|at| prompt.is(at, Class::Activity))
        }
        PeriodNeed::Never => false,
    }
}
