use super::super::names::starts_sentence;
use super::super::prompt::{Form, Prompt};
use super::super::tokens::{Kind, Token};
use super::super::vocabulary::Class;
use super::Subject;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "question_format",
    severity: Severity::Critical,
    doc: "A task is an open question that ends in `?` and does not give its answer away.

A subagent that is asked to confirm a value tends to confirm it. Orders, statements, yes/no
questions and expected values are rejected. A subagent with `style = \"instruction\"` is exempt.

- Bad: `Confirm that Ines VALDORA worked 19 days in May 2026`
- Good: `How many days did Ines VALDORA work in May 2026?`",
};

const ASK: &str = "Ask an open question (what, which, who, how many…) that ends in \"?\".";

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    if subject.plan.takes_orders(subject.task) {
        return;
    }
    let prompt = subject.prompt;
    let problem = match (verification_verb(prompt), prompt.form) {
        (Some(verb), _) => {
            Some(format!("The task uses the verification verb \"{}\" instead of an open question.", verb.folded))
        }
        (_, Form::YesNo(_)) => Some("The task is a yes/no question.".to_owned()),
        (_, Form::Order(at)) => Some(format!("The task is an order (\"{}\"), not a question.", prompt.word(at))),
        (_, Form::Statement) => Some("The task is not an open question: no question word opens it.".to_owned()),
        (_, Form::Open(_)) => (!ends_as_a_question(prompt)).then(|| "The task does not end with \"?\".".to_owned()),
    };
    notes.extend(problem.map(|problem| subject.note(&RULE, problem, ASK)));
    if let Some(value) = expected_value(prompt) {
        let message = format!("The task gives away the expected value \"{value}\".");
        notes.push(subject.note(&RULE, message, "Leave the value out, and compare it with the answer afterwards."));
    }
}

fn ends_as_a_question(prompt: &Prompt) -> bool {
    let last = prompt.tokens.iter().rev().find(|token| !token.is_mark("\"”')*!"));
    last.is_some_and(|last| last.is_mark("?") || last.kind == Kind::Quoted && last.folded.ends_with('?'))
}

/// A verb counts where it makes the request, not in "who confirmed" or "the check-in time".
fn verification_verb<'a>(prompt: &'a Prompt) -> Option<&'a Token<'a>> {
    let is_request = |(at, token): &(usize, &Token)| {
        let lead = prompt.before(*at, 1).map_or("", |before| &before.folded);
        let takes_a_clause = matches!(prompt.word(at + 1), "that" | "if" | "whether" | "it" | "sure");
        token.is(Class::Verification)
            && (token.folded != "make" || prompt.word(at + 1) == "sure")
            && (starts_sentence(&prompt.tokens, *at)
                || matches!(lead, "please" | "kindly")
                || lead == "you"
                    && !matches!(prompt.form, Form::Open(wh) if prompt.word(wh) == "how" && prompt.word(wh + 1) != "many")
                || takes_a_clause && (matches!(lead, "and" | "then" | "(") || prompt.starts_clause(*at)))
    };
    prompt.plain_tokens().find(is_request).map(|(_, token)| token)
}

fn expected_value<'a>(prompt: &Prompt<'a>) -> Option<&'a str> {
    let is_value = |token: &Token| token.kind == Kind::Number || token.is(Class::Number) && token.folded != "one";
    for (at, token) in prompt.plain_tokens() {
        let is_aside = at > prompt.head.end + 1;
        let is_tag = is_aside && token.is(Class::Tag) && prompt.starts_clause(at) && prompt.word(at + 1) == "?";
        if is_tag && matches!(prompt.form, Form::Open(_)) {
            return Some(token.text);
        }
        // "…, which should be 12", "(expected: Oslo)"; not "What is the expected delivery date".
        let follows_a_break = || {
            (1..=5)
                .filter_map(|back| prompt.before(at, back))
                .any(|it| it.is_mark(",(;—–-?.") || matches!(&*it.folded, "which" | "that"))
        };
        if token.is(Class::Expectation) && is_aside && follows_a_break() {
            let states = |next: &usize| {
                prompt.plain(*next).is_some_and(is_value)
                    || matches!(prompt.word(next - 1), "be" | ":") && !prompt.word(*next).ends_with("ed")
            };
            let mut following =
                (at + 1..prompt.tokens.len().min(at + 8)).filter(|next| prompt.tokens[*next].kind != Kind::Mark);
            if let Some(value) = following.find(states) {
                return Some(prompt.tokens[value].text);
            }
        }
        if is_value(token)
            && let Some(end) = given_amount(prompt, at)
        {
            return Some(prompt.quote(&(at..end)));
        }
    }
    None
}

/// Where the amount that starts at `at` ends, if it states the very thing that is asked.
fn given_amount(prompt: &Prompt, at: usize) -> Option<usize> {
    let previous = prompt.before(at, 1)?;
    if previous.is_any(&[Class::Comparison, Class::Label]) || previous.is_mark("#") {
        return None;
    }
    let has_symbol = previous.is_mark("$€£¥");
    let lead = if has_symbol { prompt.before(at, 2)? } else { previous };
    let is_money = has_symbol || previous.is(Class::Currency) || prompt.is(at + 1, Class::Currency);
    let unit_end = (at + 1..=at + 2)
        .find_map(|unit| prompt.mentions.iter().find(|mention| mention.tokens.start == unit))
        .map(|mention| mention.tokens.end);
    if prompt.asked.is_some() && !lead.is(Class::Comparison) && (is_money || unit_end.is_some()) {
        return Some(unit_end.unwrap_or(at + 1));
    }
    // A guess at the end: "How many seats are free, 14?", "(is it 14?)".
    let is_year = prompt.word(at).len() == 4 && !is_money;
    let is_last = prompt.tokens[at + 1..].iter().take(4).filter(|token| token.kind != Kind::Mark).count() <= 1
        && prompt.tokens.len() - at <= 4;
    let is_guess = lead.is_mark(",:—–-?")
        || lead.folded == "it" && prompt.before(at, 2).is_some_and(|verb| verb.is(Class::Auxiliary));
    let in_a_list = prompt.before(at, 2).is_some_and(|item| item.kind == Kind::Number && !prompt.in_period(at - 2));
    (matches!(prompt.form, Form::Open(_)) && is_last && is_guess && !is_year && !in_a_list).then_some(at + 1)
}
