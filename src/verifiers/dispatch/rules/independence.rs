use super::super::Plan;
use super::super::prompt::Prompt;
use super::super::tokens::{Kind, Token};
use super::super::vocabulary::Class;
use super::Subject;
use crate::event::{Note, Rule, Severity};
use foldhash::HashMap;
use std::ops::Range;

pub static RULE: Rule = Rule {
    name: "independence",
    severity: Severity::Critical,
    doc: "A task does not refer to another task or to its result.

Tasks of one dispatch run at the same time. A task that repeats another is only a warning.

- Bad: `What is the daily rate of the person found in step 1?`
- Good: `What is the daily rate of Piet OSKAM?`",
};

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let prompt = subject.prompt;
    if let Some(range) = prompt.plain_tokens().find_map(|(at, token)| reference(prompt, at, token)) {
        let message = format!("The task depends on another: \"{}\".", prompt.quote(&range));
        notes.push(subject.note(&RULE, message, "Dispatch it once that result is known, with the value written in."));
    }
}

pub(super) fn repeats<'a>(plan: &'a Plan) -> Vec<(usize, Note)> {
    let mut first_seen: HashMap<(&str, Vec<&str>), usize> = HashMap::default();
    let repeat = |(task, prompt): (usize, &'a Prompt)| {
        let call = &plan.input.calls[task];
        let words = prompt.tokens.iter().map(|token| &*token.folded).collect();
        let first = *first_seen.entry((call.subagent, words)).or_insert(task);
        let note = || RULE.note(&call.at, format!("The task repeats task {first}."), "Remove one of the two.");
        (first != task).then(|| (task, note().at_most(Severity::Warning)))
    };
    plan.prompts.iter().enumerate().filter_map(repeat).collect()
}

pub(super) fn is_task_slot(token: &Token) -> bool {
    let words = ["task", "step", "result", "output", "answer", "prev"];
    matches!(token.kind, Kind::Slot | Kind::Id) && words.iter().any(|word| token.folded.contains(word))
}

fn reference(prompt: &Prompt, at: usize, token: &Token) -> Option<Range<usize>> {
    let is_small_number = |index: usize| {
        prompt.word(index).parse().is_ok_and(|number: u8| number <= 20)
            || matches!(prompt.word(index), "one" | "two" | "three")
    };
    let is_work = |index: usize| prompt.is(index, Class::Task) || prompt.is(index, Class::Result);
    // "The first step of mitosis" and "question 4 on the form" belong to something else.
    let belongs_elsewhere = |index: usize| {
        matches!(prompt.word(index), "of" | "in" | "on" | "for" | "to" | "by") && !prompt.in_period(index)
            || prompt.tokens.get(index).is_some_and(|next| {
                next.is_content_word()
                    && next.classes.is_empty()
                    && !next.folded.ends_with("ed")
                    && prompt.word(index + 1) != "?"
            })
    };
    let previous = prompt.before(at, 1);
    let length = if token.is_mark("#") && is_small_number(at + 1) {
        let is_rank = previous.is_some_and(|it| it.folded == "the" || it.possessive)
            && prompt.tokens.get(at + 2).is_some_and(|it| it.is_content_word() && it.classes.is_empty());
        let is_numbered = previous.is_some_and(|it| it.is(Class::Label)) || at > 0 && prompt.name_at(at - 1).is_some();
        (!is_rank && !is_numbered).then_some(2)
    } else if token.kind == Kind::Slot || previous.is_some_and(|it| it.is_mark("$")) {
        is_task_slot(token).then_some(1)
    } else if token.is(Class::Task) && is_small_number(at + 1) {
        (!belongs_elsewhere(at + 2)
            || previous.is_some_and(|it| it.is(Class::Preposition)) && prompt.word(at + 2) != "of")
            .then_some(2)
    } else if token.is(Class::Earlier) && (is_work(at + 1) || is_work(at + 2) && prompt.is(at + 1, Class::Number)) {
        (prompt.word(at + 2) != "of").then_some(2)
    } else if token.is(Class::Ordinal) && is_work(at + 1) && !prompt.head.contains(&at) {
        (!matches!(prompt.word(at + 2), "of" | "in" | "on" | "for" | "by") || prompt.in_period(at + 2)).then_some(2)
    } else if token.is(Class::BackReference) {
        let ends_phrase = prompt.tokens.get(at + 1).is_none_or(|next| {
            next.kind == Kind::Mark
                || !next.is(Class::Determiner) && next.is_function_word()
                || next.is(Class::Activity)
                || prompt.tokens.get(at + 2).is_some_and(|it| it.is_mark("?"))
                    && prompt.plain(at + 1).is_some_and(Token::is_content_word)
        });
        let looks_back = previous.is_some_and(|it| {
            it.is(Class::Produced) || matches!(&*it.folded, "from" | "the") || token.folded == "above"
        });
        let is_comparison = matches!(prompt.word(at + 1), "than" | "which");
        let precedes_a_noun = token.folded == "above" && previous.is_some_and(|it| it.folded == "the");
        (ends_phrase && looks_back && !is_comparison
            || precedes_a_noun
            || token.folded == "previously" && prompt.is(at + 1, Class::Produced) && prompt.word(at + 1) != "named")
            .then_some(1)
    } else if token.is(Class::Task) && token.folded.ends_with("agent") {
        let is_source =
            (1..=4).filter_map(|back| prompt.before(at, back)).any(|it| it.is(Class::Produced) || it.is(Class::Result));
        (prompt.is(at + 1, Class::Produced) || is_source && previous.is_some_and(Token::is_content_word)).then_some(1)
    } else if token.folded == "you" {
        let verb = at + 1 + usize::from(matches!(prompt.word(at + 1), "just" | "already" | "have"));
        prompt.is(verb, Class::Produced).then_some(verb + 1 - at)
    } else if token.folded == "same" {
        let is_compared = prompt.tokens[at..].iter().take(8).any(|it| it.folded == "as");
        (!is_compared
            && (prompt.is(at + 1, Class::Role)
                || prompt.is(at + 1, Class::Period)
                || previous.is_some_and(|it| it.folded == "that")))
        .then_some(2)
    } else if token.is(Class::Demonstrative) && prompt.is(at + 1, Class::Result) {
        previous.is_none_or(|it| !it.is_content_word() || it.folded.ends_with("ing")).then_some(2)
    } else {
        token.is(Class::Anaphor).then_some(1).filter(|_| token.folded != "latter" || prompt.names.is_empty())
    };
    length.map(|length| at..prompt.tokens.len().min(at + length))
}
