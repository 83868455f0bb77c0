//! One rule a file.

mod atomicity;
mod completeness;
mod context_completeness;
mod independence;
mod name_formatting;
mod question_format;
mod routing;
mod specificity;

use super::Plan;
use super::prompt::Prompt;
use crate::event::{Note, Rule};

pub const RULES: &[&Rule] = &[
    &question_format::RULE,
    &atomicity::RULE,
    &context_completeness::RULE,
    &specificity::RULE,
    &independence::RULE,
    &routing::RULE,
    &completeness::RULE,
    &name_formatting::RULE,
];

/// One task under the rules. `prompt` is the task's own, or a suggestion for it.
struct Subject<'a> {
    plan: &'a Plan<'a>,
    task: usize,
    prompt: &'a Prompt<'a>,
}

impl Subject<'_> {
    fn note(&self, rule: &'static Rule, message: impl Into<String>, fix: impl Into<String>) -> Note {
        rule.note(&self.plan.input.calls[self.task].at, message, fix)
    }
}

pub(super) fn check_task(plan: &Plan, task: usize, prompt: &Prompt) -> Vec<Note> {
    let checks: [fn(&Subject, &mut Vec<Note>); 7] = [
        question_format::check,
        atomicity::check,
        context_completeness::check,
        specificity::check,
        independence::check,
        routing::check,
        name_formatting::check,
    ];
    let mut notes = Vec::new();
    checks.iter().for_each(|check| check(&Subject { plan, task, prompt }, &mut notes));
    notes
}

/// What shows only across tasks, each with the task that it is about, if any.
pub(super) fn check_plan(plan: &Plan) -> Vec<(Option<usize>, Note)> {
    let about_tasks = independence::repeats(plan).into_iter().chain(name_formatting::spellings(plan));
    let about_none = completeness::check(plan).into_iter().map(|note| (None, note));
    about_tasks.map(|(task, note)| (Some(task), note)).chain(about_none).collect()
}

/// Whether other words would mend it; a wrong subagent needs another remedy.
pub(super) fn is_about_wording(note: &Note) -> bool {
    !std::ptr::eq(note.rule, &routing::RULE)
}
