use super::super::prompt::{Form, Prompt};
use super::super::tokens::{Kind, Token};
use super::super::vocabulary::Class;
use super::Subject;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "specificity",
    severity: Severity::Critical,
    doc: "A task names a definite metric, and each pronoun has its referent in the prompt.

A vague task gets an answer to some other question. A task that can be answered but names no
unit is only a warning.

- Bad: `How much did Piet OSKAM work in May 2026?`
- Good: `How many hours did Piet OSKAM work in May 2026?`",
};

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let prompt = subject.prompt;
    if let Some(vague) = vague_request(prompt, subject.plan.takes_orders(subject.task)) {
        let message = format!("The task names no definite metric: \"{vague}\".");
        notes.push(subject.note(&RULE, message, "Say exactly what is wanted: the days, the hours, the cost, an id…"));
    } else if prompt.word(prompt.head.start) == "time"
        && prompt.activity().is_some()
        && prompt.before(prompt.head.start, 1).is_some_and(|it| it.folded == "much")
    {
        let note = subject.note(&RULE, "The task asks for time without a unit.", "Ask for days or for hours.");
        notes.push(note.at_most(Severity::Warning));
    }
    if let Some(pronoun) = loose_pronoun(prompt) {
        let message = format!("\"{}\" refers to nothing in the prompt.", pronoun.text);
        notes.push(subject.note(&RULE, message, "Put the name or id in place of the pronoun."));
    }
}

fn vague_request<'a>(prompt: &Prompt<'a>, takes_orders: bool) -> Option<&'a str> {
    if prompt.tokens.iter().all(|token| token.kind == Kind::Mark) {
        return Some(prompt.text);
    }
    let at = match prompt.form {
        Form::Open(at) => at,
        Form::Order(at) if prompt.is(at, Class::VagueVerb) => {
            let is_vague = !takes_orders || prompt.plain_tokens().any(|(_, token)| token.is(Class::VagueNoun));
            return (is_vague && prompt.mentions.is_empty()).then_some(prompt.tokens[at].text);
        }
        _ => return None,
    };
    let mut head = prompt
        .head
        .clone()
        .filter_map(|index| prompt.plain(index))
        .filter(|token| !token.is_function_word())
        .peekable();
    let is_empty = head.peek().is_none();
    let is_vague = |token: &Token| {
        token.is_any(&[Class::VagueNoun, Class::Modifier])
            || matches!(&*token.folded, "relevant" | "latest" | "available" | "general" | "key")
    };
    let only_vague = !is_empty
        && head.clone().any(|token| token.is(Class::VagueNoun))
        && head.all(is_vague)
        && !prompt.head.clone().any(|index| prompt.name_at(index).is_some());
    let second = prompt.word(at + 1);
    let lacks_a_unit = second == "much"
        && is_empty
        && prompt.mentions.iter().all(|it| prompt.is(it.tokens.start, Class::Label))
        && (prompt.head.end + 1..prompt.tokens.len())
            .any(|verb| matches!(prompt.word(verb), "work" | "worked" | "log" | "logged" | "do" | "done" | "record"));
    let is_idle = matches!(second, "about" | "else")
        || second == "happened" && prompt.word(at + 2) == "with"
        || prompt.word(at + 2) == "going" && prompt.word(at + 3) == "on"
        || prompt.word(at + 1) == "going"
        || prompt.word(at + 2) == "up" && prompt.word(at + 3) == "with";
    let asks_the_reader = prompt.word(at) == "what"
        && is_empty
        && prompt.word(at + 2) == "you"
        && (prompt.is(at + 3, Class::VagueVerb)
            || matches!(prompt.word(at + 3), "tell" | "find" | "know" | "say" | "have"));
    let last = prompt.tokens.iter().rposition(|token| token.kind != Kind::Mark).unwrap_or(0);
    let asks_how_it_goes = prompt.word(at) == "how"
        && prompt.is(at + 1, Class::Auxiliary)
        && (at + 2..=last).any(|verb| {
            prompt.word(verb) == "doing"
                || matches!(prompt.word(verb), "do" | "going") && (verb == last || prompt.in_period(verb + 1))
        });
    let shown = at..prompt.tokens.len().min(prompt.head.end.max(at + 2));
    (only_vague || lacks_a_unit || is_idle || asks_the_reader || asks_how_it_goes || last == at)
        .then(|| prompt.quote(&shown))
}

fn loose_pronoun<'a>(prompt: &'a Prompt) -> Option<&'a Token<'a>> {
    let is_named = |at: usize| {
        prompt.name_at(at).is_some()
            || prompt.plain(at).is_some_and(|it| matches!(it.kind, Kind::Id | Kind::Number | Kind::Slot))
    };
    let first_name = (0..prompt.tokens.len()).find(|at| is_named(*at));
    let asks_who =
        matches!(prompt.form, Form::Open(at) if prompt.word(at) == "who" && !prompt.is(at + 1, Class::Auxiliary));
    let first_noun = prompt
        .plain_tokens()
        .find(|(at, token)| {
            token.is_content_word()
                && *at > prompt.head.end
                && !prompt.tokens.get(at + 1).is_some_and(|next| next.is(Class::ThingPronoun))
        })
        .map(|(at, _)| at);
    let in_lead_in = |at: usize| matches!(prompt.form, Form::Open(wh) if at < wh) && first_name.is_some();
    let is_loose = |(at, token): &(usize, &Token)| {
        let at = *at;
        let has_name = first_name.is_some_and(|name| name < at) || in_lead_in(at);
        let has_noun = first_noun.is_some_and(|noun| noun < at);
        // "Which country changed its flag?" supplies the referent itself.
        let is_own = matches!(&*token.folded, "its" | "their" | "his" | "her")
            && (asks_who || prompt.head.contains(&at) && at > prompt.head.start + 1);
        if token.is_any(&[Class::PersonPronoun, Class::ThingPronoun]) {
            let is_impersonal = token.folded == "it"
                && (prompt.is(at + 1, Class::Impersonal) && prompt.word(at + 2) != "?"
                    || prompt.before(at, 2).is_some_and(|it| it.folded == "time"));
            return !(has_name || has_noun || is_own || is_impersonal);
        }
        let next = prompt.tokens.get(at + 1);
        let stands_alone = next.is_none_or(|next| next.kind == Kind::Mark);
        let points = token.folded != "that"
            || stands_alone
            || prompt.before(at, 1).is_some_and(|it| it.is_any(&[Class::Preposition, Class::Auxiliary]));
        let is_defined =
            (at + 1..at + 4).any(|after| after < prompt.tokens.len() && (is_named(after) || prompt.word(after) == ":"));
        token.is(Class::Demonstrative) && points && !has_name && !is_defined && !prompt.is(at + 1, Class::Period)
    };
    prompt.plain_tokens().find(is_loose).map(|(_, token)| token)
}
