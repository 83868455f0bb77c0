//! Checks an orchestrator's sub-tasks before they run.

mod input;
mod names;
mod periods;
mod prompt;
mod report;
mod rules;
mod suggest;
mod tokens;
mod vocabulary;

pub use report::Report;
pub use rules::RULES;
pub use vocabulary::Settings;

use super::Case;
use crate::event::evidence::Asked;
use crate::event::{Finding, Judgment, Outcome, Severity};
use foldhash::{HashMap, HashSet};
use input::Input;
use names::Name;
use prompt::Prompt;
use serde_json::Value;
use std::collections::BTreeMap;
use vocabulary::{Style, Subagent};

/// One event, read.
struct Plan<'a> {
    input: &'a Input<'a>,
    prompts: Vec<Prompt<'a>>,
    query: Option<Prompt<'a>>,
    settings: &'a Settings,
    subagents: &'a BTreeMap<String, Subagent>,
    /// The sorted words of each item's entity.
    listed: HashSet<Vec<String>>,
    /// The full names in `items` and `query`, under each of their words.
    full_names: HashMap<String, Vec<&'a str>>,
}

pub fn judge(case: &Case) -> Asked<Judgment> {
    let input = Input::read(case.data)?;
    let plan = Plan::new(&input, &case.settings.dispatch);
    let mut found = Vec::new();
    for (index, prompt) in plan.prompts.iter().enumerate() {
        let mut notes = rules::check_task(&plan, index, prompt);
        if notes.iter().any(|note| note.ceiling == Severity::Critical) {
            suggest::improve(&plan, index, &mut notes);
        }
        found.extend(notes.into_iter().map(|note| (Some(index), note)));
    }
    found.extend(rules::check_plan(&plan));
    let weighed: Vec<_> = found.into_iter().filter_map(|(task, note)| Some((task, case.weigh(note)?))).collect();
    let rejected = weighed.iter().any(|(_, finding)| finding.severity == Severity::Critical);
    let outcome = if rejected { Outcome::Fail } else { Outcome::Pass };
    let mut judgment = Judgment::new(outcome, vec![], &Report::new(&input.calls, &weighed));
    judgment.findings = weighed.into_iter().map(|(_, finding)| finding).collect();
    Ok(judgment)
}

/// The report after a person's ruling: an approval needs the calls, and a rejection an error.
pub(super) fn overruled_report(data: &Value, rejection: Option<&str>) -> Option<Value> {
    let finding = |reason: &str| Finding {
        rule: "override".into(),
        severity: Severity::Critical,
        message: reason.into(),
        fix: String::new(),
        at: String::new(),
    };
    let findings: Vec<_> = rejection.map(|reason| (None, finding(reason))).into_iter().collect();
    serde_json::to_value(Report::new(&Input::read(data).ok()?.calls, &findings)).ok()
}

impl<'a> Plan<'a> {
    fn new(input: &'a Input<'a>, settings: &'a Settings) -> Self {
        let query = input.query.map(|query| Prompt::read(query, settings));
        let sorted_words = |entity| {
            let mut words = names::words_of(entity);
            words.sort_unstable();
            words
        };
        let mut full_names: HashMap<String, Vec<&str>> = HashMap::default();
        let mut seen = HashSet::default();
        let in_query = query.iter().flat_map(|query| query.people().map(|name| query.spelling(name)));
        for name in input.items.iter().map(|item| item.entity).chain(in_query) {
            let words = sorted_words(name);
            if words.len() > 1 && seen.insert(words.clone()) {
                words.into_iter().for_each(|word| full_names.entry(word).or_default().push(name));
            }
        }
        Self {
            input,
            prompts: input.calls.iter().map(|call| Prompt::read(call.prompt, settings)).collect(),
            query,
            settings,
            subagents: if settings.subagents.is_empty() { &input.subagents } else { &settings.subagents },
            listed: input.items.iter().map(|item| sorted_words(item.entity)).collect(),
            full_names,
        }
    }

    fn subagent(&self, task: usize) -> Option<&Subagent> {
        let name = self.input.calls[task].subagent.trim();
        // The configuration's keys may have lost their letter case on the way through the environment.
        let in_any_case =
            || self.subagents.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, it)| it);
        self.subagents.get(name).or_else(in_any_case)
    }

    fn takes_orders(&self, task: usize) -> bool {
        self.subagent(task).is_some_and(|subagent| subagent.style == Style::Instruction)
    }

    /// A one-word name is whole where `items` lists it so.
    fn is_whole(&self, name: &Name) -> bool {
        name.is_full() || self.listed.contains(&name.words)
    }
}
