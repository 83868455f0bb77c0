use super::super::Plan;
use super::super::input::Item;
use super::super::names::{Name, starts_sentence, words_of};
use super::super::prompt::Prompt;
use super::super::tokens::{Kind, singular};
use super::super::vocabulary::Class;
use crate::event::{Note, Rule, Severity};
use foldhash::{HashMap, HashSet};

pub static RULE: Rule = Rule {
    name: "completeness",
    severity: Severity::Critical,
    doc: "Every item, and every person named in `query`, has a task of its own.

Work that is never dispatched is never reported missing. An empty `calls` is rejected.

- Bad: the query names Ines VALDORA and Piet OSKAM, and only Ines has a task.
- Good: one task for each.",
};

/// The tasks that hold each word.
struct Index<'a> {
    plan: &'a Plan<'a>,
    tasks_with: HashMap<String, Vec<usize>>,
}

pub(super) fn check(plan: &Plan) -> Vec<Note> {
    if plan.prompts.is_empty() {
        return vec![RULE.note(
            "calls",
            "There are no tasks.",
            "Dispatch one task for each thing that the request needs.",
        )];
    }
    if plan.query.is_none() && plan.input.items.is_empty() {
        return uncovered_in_one_task(plan);
    }
    let index = Index::new(plan);
    let mut notes = Vec::new();
    let mut reported = HashSet::default();
    for (position, item) in plan.input.items.iter().enumerate().filter(|(_, item)| !index.covers(item)) {
        let detail: String = [item.project, item.metric].iter().flatten().map(|part| format!(", {part}")).collect();
        notes.push(missing(format!("items[{position}]"), &format!("{}{detail}", item.entity)));
        reported.insert(sorted(words_of(item.entity)));
    }
    if let Some(query) = &plan.query {
        let is_about_people = query.asked.is_some() || plan.prompts.iter().any(|prompt| prompt.asked.is_some());
        for name in query.people().filter(|name| is_asked_about(query, name, is_about_people)) {
            // A sentence's first word has a capital whether or not it is part of the name.
            let opens_sentence = starts_sentence(&query.tokens, name.tokens.start) && name.words.len() > 2;
            let without_first = || Name::spanning(&query.tokens, name.tokens.start + 1..name.tokens.end, true).words;
            let covered = index.own_tasks(&name.words).next().is_some()
                || opens_sentence && index.own_tasks(&without_first()).next().is_some();
            if !covered && reported.insert(name.words.clone()) {
                notes.push(missing("query".to_owned(), query.spelling(name)));
            }
        }
    }
    notes
}

/// With nothing to compare against, a task about two people still shows that one of them lacks a task.
fn uncovered_in_one_task(plan: &Plan) -> Vec<Note> {
    let [only] = &plan.prompts[..] else { return vec![] };
    let is_shared = |name: &&Name| name.is_full() && is_listed(only, name);
    let people = only.people().filter(is_shared).count();
    let note =
        || RULE.note("calls", format!("There is one task for {people} people."), "Dispatch one task for each person.");
    (only.asked.is_some() && people > 1).then(note).into_iter().collect()
}

fn missing(at: String, what: &str) -> Note {
    RULE.note(at, format!("No task of its own covers {what}."), format!("Add a task for {what}."))
}

fn sorted(mut words: Vec<String>) -> Vec<String> {
    words.sort_unstable();
    words
}

/// Whether "and" or a comma joins the name to another.
fn is_listed(prompt: &Prompt, name: &Name) -> bool {
    let joins =
        |at: usize| prompt.tokens.get(at).is_some_and(|token| token.is(Class::Conjunction) || token.is_mark(","));
    let is_person =
        |at: usize| prompt.name_at(at).is_some_and(|other| other.may_be_person && other.is_full() == name.is_full());
    let (start, end) = (name.tokens.start, name.tokens.end);
    joins(end) && (is_person(end + 1) || joins(end + 1) && is_person(end + 2))
        || start >= 2
            && joins(start - 1)
            && (is_person(start - 2) || start >= 3 && joins(start - 2) && is_person(start - 3))
}

fn is_asked_about(query: &Prompt, name: &Name, is_about_people: bool) -> bool {
    let lead = |distance| query.before(name.tokens.start, distance).map_or("", |token| &token.folded);
    let is_the_sender = [lead(1), lead(2)].iter().any(|word| {
        matches!(*word, "thanks" | "regards" | "cheers" | "hi" | "hello" | "dear" | "behalf" | "am" | "i'm")
    });
    let is_title = query.tokens[name.tokens.start].kind == Kind::Quoted
        && !query.before(name.tokens.start, 1).is_some_and(|it| it.is(Class::Role));
    !is_the_sender
        && !is_title
        && match (is_about_people, name.is_full()) {
            (true, true) => true,
            (false, false) => false,
            _ => is_listed(query, name),
        }
}

impl<'a> Index<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let mut tasks_with: HashMap<String, Vec<usize>> = HashMap::default();
        for (task, prompt) in plan.prompts.iter().enumerate() {
            for word in prompt.tokens.iter().flat_map(|token| words_of(token.text)) {
                let tasks = tasks_with.entry(word).or_default();
                if tasks.last() != Some(&task) {
                    tasks.push(task);
                }
            }
        }
        Self { plan, tasks_with }
    }

    fn holds(&self, task: usize, word: &str) -> bool {
        self.tasks_with.get(word).is_some_and(|tasks| tasks.binary_search(&task).is_ok())
    }

    /// The tasks that hold every word, unless as one of several people.
    fn own_tasks<'b>(&'b self, words: &'b [String]) -> impl Iterator<Item = usize> + 'b {
        let rarest = words
            .iter()
            .map(|word| self.tasks_with.get(word).map_or(&[][..], Vec::as_slice))
            .min_by_key(|tasks| tasks.len());
        rarest.unwrap_or_default().iter().copied().filter(move |task| {
            let prompt = &self.plan.prompts[*task];
            let is_shared = |name: &Name| words.iter().all(|word| name.words.contains(word)) && is_listed(prompt, name);
            words.iter().all(|word| self.holds(*task, word))
                && !(prompt.asked.is_some() && prompt.people().any(is_shared))
        })
    }

    fn covers(&self, item: &Item) -> bool {
        let words: Vec<String> =
            words_of(item.entity).into_iter().chain(item.project.into_iter().flat_map(words_of)).collect();
        self.own_tasks(&words).any(|task| item.metric.is_none_or(|metric| self.asks_for(task, metric)))
    }

    fn asks_for(&self, task: usize, metric: &str) -> bool {
        let prompt = &self.plan.prompts[task];
        if let (Some(wanted), Some(asked)) = (self.plan.settings.metric_of(metric), &prompt.asked) {
            return wanted == asked.name || prompt.head.clone().any(|at| prompt.word(at).eq_ignore_ascii_case(metric));
        }
        let mentions = |word: &String| prompt.tokens.iter().any(|token| singular(&token.folded) == singular(word));
        words_of(&metric.replace('_', " ")).iter().all(mentions)
    }
}
