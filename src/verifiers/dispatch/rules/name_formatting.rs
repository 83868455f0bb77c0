use super::super::Plan;
use super::Subject;
use crate::event::{Note, Rule, Severity};
use foldhash::HashMap;

pub static RULE: Rule = Rule {
    name: "name_formatting",
    severity: Severity::Warning,
    doc: "A person's name has its capitals, and one spelling in all tasks.

A subagent that looks names up exactly may find one spelling and miss the other.

- Bad: `How many days did ines valdora work in May 2026?`
- Good: `How many days did Ines VALDORA work in May 2026?`",
};

pub(super) fn check(subject: &Subject, notes: &mut Vec<Note>) {
    let prompt = subject.prompt;
    let Some(name) = prompt.people().next().filter(|_| prompt.asked.is_some()) else { return };
    let spelling = prompt.spelling(name);
    let mut words = spelling.split_whitespace();
    if [words.next(), words.next_back()]
        .iter()
        .flatten()
        .any(|word| word.chars().all(|letter| !letter.is_alphabetic() || letter.is_lowercase()))
    {
        notes.push(subject.note(
            &RULE,
            format!("\"{spelling}\" lacks its capitals."),
            "Write the name as the records do.",
        ));
    }
}

pub(super) fn spellings(plan: &Plan) -> Vec<(usize, Note)> {
    let mut first_spelling = HashMap::default();
    let mut notes = Vec::new();
    for (task, prompt) in plan.prompts.iter().enumerate() {
        for name in prompt.people().filter(|name| name.is_full()) {
            let spelling = prompt.spelling(name);
            let first = *first_spelling.entry(&name.words).or_insert(spelling);
            if first != spelling {
                let message = format!("\"{spelling}\" is spelt \"{first}\" elsewhere.");
                notes.push((task, RULE.note(&plan.input.calls[task].at, message, "Use one spelling in every task.")));
            }
        }
    }
    notes
}
