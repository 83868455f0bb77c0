use super::super::names::words_of;
use super::super::prompt::{Form, Prompt};
use super::super::tokens::{Kind, singular};
use super::super::vocabulary::{Settings, Style, Subagent};
use super::Subject;
use crate::event::{Note, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "routing",
    severity: Severity::Critical,
    doc: "A task goes to a known subagent that handles its topic.

A topic that no subagent claims is let through. With no subagents in the configuration or the
event, routing is not checked.

- Bad: `[\"emailing\", \"How many days did Piet OSKAM work in May 2026?\"]`
- Good: `[\"query\", \"How many days did Piet OSKAM work in May 2026?\"]`",
};

/// How closely a subagent's topics match a prompt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    None,
    Mentioned,
    Asked,
}

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let (plan, prompt) = (subject.plan, subject.prompt);
    if plan.subagents.is_empty() {
        return;
    }
    let name = plan.input.calls[subject.task].subagent;
    let words: Vec<String> = prompt
        .tokens
        .iter()
        .map(|token| if token.kind == Kind::Quoted { String::new() } else { singular(&token.folded) })
        .collect();
    let fit = |subagent: &Subagent| {
        subagent.handles.iter().map(|topic| fit(topic, prompt, &words, plan.settings)).max().unwrap_or(Fit::None)
    };
    // A mailer handles "email", but not a question about an e-mail address.
    let is_question = matches!(prompt.form, Form::Open(_));
    let rivals = plan.subagents.iter().filter(|(_, other)| !is_question || other.style == Style::Question);
    let best = rivals
        .map(|(other, subagent)| (fit(subagent), other))
        .filter(|(fit, _)| *fit > Fit::None)
        .max_by_key(|(fit, _)| *fit);
    let (message, fix) = match (plan.subagent(subject.task), best) {
        (None, Some((_, other))) => (format!("There is no subagent \"{name}\"."), format!("Send it to \"{other}\".")),
        (None, None) => {
            let known: Vec<&str> = plan.subagents.keys().take(20).map(String::as_str).collect();
            (format!("There is no subagent \"{name}\"."), format!("Send it to one of: {}.", known.join(", ")))
        }
        (Some(own), Some((best, other)))
            if !own.handles.is_empty() && (fit(own) == Fit::None || fit(own) < best && prompt.asked.is_some()) =>
        {
            (format!("\"{name}\" does not handle this topic; \"{other}\" does."), format!("Send it to \"{other}\"."))
        }
        _ => return,
    };
    notes.push(subject.note(&RULE, message, fix));
}

fn fit(topic: &str, prompt: &Prompt, words: &[String], settings: &Settings) -> Fit {
    let metric = settings.metric_of(topic);
    if metric.is_some() && prompt.asked.as_ref().map(|asked| asked.name) == metric {
        return Fit::Asked;
    }
    let wanted: Vec<String> = words_of(&topic.replace('_', " ")).iter().map(|word| singular(word)).collect();
    let is_form_of = |word: &String, wanted: &String| {
        let shared = word.bytes().zip(wanted.bytes()).take_while(|(left, right)| left == right).count();
        let is_ending = |rest: &str| matches!(rest, "" | "e" | "ed" | "d" | "ing" | "ment" | "ped" | "ping");
        word == wanted
            || shared >= 4 && word.get(shared..).is_some_and(is_ending) && wanted.get(shared..).is_some_and(is_ending)
    };
    let found = words.windows(wanted.len().max(1)).position(|window| {
        !wanted.is_empty() && window.iter().zip(&wanted).all(|(word, wanted)| is_form_of(word, wanted))
    });
    match found {
        Some(at) if prompt.head.contains(&at) => Fit::Asked,
        Some(at) if !prompt.in_period(at) => Fit::Mentioned,
        _ if prompt.mentions.iter().any(|mention| Some(mention.name) == metric) => Fit::Mentioned,
        _ => Fit::None,
    }
}
