use super::super::prompt::{Form, Prompt};
use super::super::tokens::{Kind, Token};
use super::super::vocabulary::{Class, Lexicon};
use super::Subject;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "atomicity",
    severity: Severity::Critical,
    doc: "A task asks for one metric of one entity.

Small tasks run side by side, and each answer can be checked alone. A request for one list
(\"Which projects…\") is one task. \"And\" inside a name, a quotation or a range joins nothing.

- Bad: `How many days did Ines VALDORA and Piet OSKAM work in May 2026?`
- Good: `How many days did Piet OSKAM work in May 2026?`",
};

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let prompt = subject.prompt;
    // An order may well have several parts: "Send the report and copy Piet."
    if subject.plan.takes_orders(subject.task) && !matches!(prompt.form, Form::Open(_)) {
        return;
    }
    let lexicon = subject.plan.settings.lexicon();
    let found = several_questions(prompt).or_else(|| several_people(prompt)).or_else(|| joined(prompt, lexicon));
    if let Some(what) = found.or_else(|| open_plural(prompt)) {
        let fix = "Split it into separate tasks, each for one entity and one metric.";
        notes.push(subject.note(&RULE, format!("The task {what}."), fix));
    }
}

fn several_questions(prompt: &Prompt) -> Option<String> {
    let Form::Open(first) = prompt.form else { return None };
    let asks_again = |(at, token): (usize, &Token)| {
        let separates = token.is_mark("?;") || token.is(Class::Conjunction) && token.kind == Kind::Word;
        let next = at + 1 + usize::from(matches!(prompt.word(at + 1), "and" | "also"));
        at > first
            && separates
            && (prompt.question_word_at(next).is_some() || token.is_mark("?") && prompt.is(next, Class::Auxiliary))
    };
    prompt.plain_tokens().any(asks_again).then(|| "asks several questions".to_owned())
}

fn several_people(prompt: &Prompt) -> Option<String> {
    prompt.asked.as_ref()?;
    let mut people = prompt.people();
    let first = people.next()?;
    let second = people.find(|other| other.words != first.words)?;
    let between = &prompt.tokens[first.tokens.end..second.tokens.start];
    // "SILVA, Ana" is one person, and "for Northwind" after a verb is no second subject.
    let is_inverted = between.len() == 1 && between[0].is_mark(",") && !first.is_full() && !second.is_full();
    let is_listed = between.iter().all(|token| {
        !token.is_content_word()
            || token.is(Class::Role)
            || matches!(&*token.folded, "well" | "compared" | "along" | "together")
    });
    let is_joined = between.iter().any(|token| {
        token.is_mark(",/+") || token.is(Class::Conjunction) || matches!(&*token.folded, "as" | "with" | "than" | "to")
    });
    (is_listed && is_joined && !is_inverted)
        .then(|| format!("is about several people: {} and {}", prompt.spelling(first), prompt.spelling(second)))
}

fn joined(prompt: &Prompt, lexicon: &Lexicon) -> Option<String> {
    let start = if let Form::Open(at) = prompt.form { at } else { 0 };
    let mut in_relation = false;
    for (at, token) in prompt.plain_tokens().filter(|(at, _)| *at > start) {
        let phrase = |length: usize| (at..at + length).map(|index| prompt.word(index)).collect::<Vec<_>>().join(" ");
        let may_start_phrase = matches!(prompt.word(at + 1), "well" | "with" | "addition");
        let length = match token.is(Class::Conjunction) {
            true => Some(1),
            false => (2..=3)
                .find(|length| may_start_phrase && lexicon.classes(&phrase(*length)).has(Class::ConjunctionPhrases)),
        };
        // "The distance between A and B" and "the film that stars A and B" are each one thing.
        in_relation |= matches!(&*token.folded, "between" | "both") && prompt.asked.is_none()
            || at > prompt.head.end && matches!(&*token.folded, "that" | "who" | "which" | "when" | "if");
        if let Some(length) = length.filter(|_| !in_relation)
            && joins_separate_things(prompt, at, at + length, lexicon)
        {
            let shown = at.saturating_sub(1)..prompt.tokens.len().min(at + length + 2);
            return Some(format!("joins several things: \"…{}…\"", prompt.quote(&shown).trim_end_matches('?')));
        }
    }
    None
}

fn joins_separate_things(prompt: &Prompt, at: usize, after: usize, lexicon: &Lexicon) -> bool {
    let left = at - 1 - usize::from(prompt.word(at - 1) == "," && at > 1);
    let right = (after..prompt.tokens.len()).find(|index| !prompt.is(*index, Class::Determiner)).unwrap_or(after);
    let (Some(left_token), Some(right_token)) = (prompt.tokens.get(left), prompt.tokens.get(right)) else {
        return false;
    };
    let pair = format!("{} and {}", left_token.folded, right_token.folded);
    if lexicon.classes(&pair).has(Class::FixedPairs)
        || right_token.is_any(&[Class::Comparison, Class::Organisation])
        || matches!(&*right_token.folded, "more" | "less" | "fewer" | "later")
    {
        return false;
    }
    if prompt.in_period(left) || prompt.in_period(right) {
        return true;
    }
    let is_plural = prompt.head.clone().any(|index| prompt.plain(index).is_some_and(Token::is_plural))
        && prompt.before(prompt.head.start, 1).is_some_and(|verb| matches!(&*verb.folded, "are" | "were"));
    match (prompt.name_at(left), prompt.name_at(right)) {
        (Some(first), Some(second)) => {
            let label = prompt.before(first.tokens.start, 1);
            let is_quoted = left_token.kind == Kind::Quoted || right_token.kind == Kind::Quoted;
            let are_places = left_token.is(Class::Places) && right_token.is(Class::Places);
            let continues = prompt.tokens.get(second.tokens.end - 1).is_some_and(|last| last.is(Class::Organisation));
            let are_people = first.is_full() && second.is_full() && right == after && first.may_be_person && !continues;
            let is_list = left + 1 < at || prompt.before(first.tokens.start, 1).is_some_and(|mark| mark.is_mark(","));
            let is_spelt_out = after - at > 1 || matches!(prompt.word(at), "versus" | "vs") && is_plural;
            let are_separate = is_plural && first.may_be_person && (right == after || !first.is_full())
                || label.is_some_and(|label| label.is_plural());
            is_quoted || are_places || are_people || is_list || is_spelt_out || are_separate
        }
        // "Which is larger, the lake or the bay?" chooses one.
        _ => !matches!(prompt.word(at), "or" | "&") || prompt.asked.is_some() && prompt.head.contains(&at),
    }
}

fn open_plural(prompt: &Prompt) -> Option<String> {
    if prompt.asks_for_people() {
        return None;
    }
    let sums_up = prompt.asked.is_none()
        && (prompt.head.clone().any(|at| prompt.is(at, Class::Aggregate))
            || prompt.word(prompt.head.start.wrapping_sub(1)) == "many");
    let is_open = |(at, token): &(usize, &Token)| {
        let is_crowd = token.is(Class::Role) && token.is_plural() || token.is(Class::Group);
        let lists = *at <= prompt.head.end || prompt.word(at + 1) == "time";
        let is_rate = prompt.is(at + 1, Class::Period) && prompt.asked.is_none();
        let has_a_noun =
            prompt.tokens.get(at + 1).is_some_and(|next| next.kind != Kind::Mark && !next.is(Class::Activity));
        let spreads =
            token.is(Class::Universal) && has_a_noun && !lists && !is_rate && (token.folded != "all" || !sums_up);
        let is_about_one_person = prompt.asked.is_some() && prompt.people().next().is_some();
        spreads && !(is_about_one_person && token.folded == "all")
            || is_crowd && prompt.asked.is_some() && !is_about_one_person
    };
    let (at, token) = prompt.plain_tokens().find(is_open)?;
    let end = if token.is(Class::Universal) { at + 2 } else { at + 1 };
    Some(format!("is about an open plural, \"{}\"", prompt.quote(&(at..end))))
}
