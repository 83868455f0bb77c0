use super::super::source::{Function, Language, Source};
use super::super::test_files::TestFiles;
use super::super::work::Work;
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::Case;
use std::collections::HashMap;

pub static RULE: Rule = Rule {
    name: "quality",
    severity: Severity::Warning,
    doc: "The new code has no real concern: no swallowed error, debugger call or very long function.

Missing types or documentation, a function past `code.function_lines` and copied tests are only
noted. For `bundle`, length is style and never blocks.

- Bad: `except Exception: pass`
- Good: `except FileNotFoundError: return {}`",
};

const MAX_OF_A_KIND: usize = 10;

#[derive(Default)]
pub struct Quality {
    pub swallowed_errors: Vec<Note>,
    pub debug_leftovers: Vec<Note>,
    pub long_functions: Vec<Note>,
    pub untyped: Vec<Note>,
    pub undocumented: Vec<Note>,
    pub copied_tests: Vec<Note>,
}

impl Quality {
    pub fn into_notes(self) -> impl Iterator<Item = Note> {
        let kinds = [
            self.swallowed_errors,
            self.debug_leftovers,
            self.long_functions,
            self.untyped,
            self.undocumented,
            self.copied_tests,
        ];
        kinds.into_iter().flat_map(|mut notes| {
            notes.sort_by_key(|note| std::cmp::Reverse(note.ceiling));
            notes.into_iter().take(MAX_OF_A_KIND)
        })
    }
}

pub fn check(case: &Case, work: &Work, files: &TestFiles) -> Quality {
    let mut quality = Quality::default();
    for of in work.own_sources() {
        let source = &of.source;
        let is_the_tasks = |offset: usize| {
            !source.is_test_code(offset) && (of.is_new(offset) || of.functions().any(|it| it.range.contains(&offset)))
        };
        let is_empty = |code: &str| {
            matches!(code.trim_matches(|it: char| it.is_whitespace() || "{};".contains(it)), "" | "pass" | "...")
        };
        let swallowing = source
            .handlers
            .iter()
            .filter(|it| source.catches_everything(it, false) && is_empty(source.code_in(&it.body.range)));
        let dropped = re!(r"if err != nil \{\s*\}").find_iter(&source.code).map(|found| found.range());
        for range in swallowing
            .map(|it| it.header.start..it.body.range.end)
            .chain(dropped)
            .filter(|range| is_the_tasks(range.start))
        {
            // A comment shows that it was thought about.
            let is_explained = source.text[range.clone()] != source.code[range.clone()];
            let note = RULE.note(
                source.place(range.start),
                "Every error is swallowed here.",
                "Catch only what is expected, and handle or report it.",
            );
            quality.swallowed_errors.push(note.at_most(if is_explained { Severity::Info } else { Severity::Warning }));
        }
        let debuggers =
            re!(r"(?m)^\s*(breakpoint\(\)|(import i?pdb; *)?i?pdb\.set_trace\(\)|debugger;?\s*$)|(?-u:\b)dbg!\(")
                .find_iter(&source.code);
        for found in debuggers.filter(|found| is_the_tasks(found.end() - 1)) {
            let message = format!("`{}` was left in the code.", found.as_str().trim());
            quality.debug_leftovers.push(RULE.note(
                source.place(found.start() + found.as_str().len() - found.as_str().trim_start().len()),
                message,
                "Remove it.",
            ));
        }
        of.functions().for_each(|function| quality.add_function(case, source, function));
    }
    quality.copied_tests = files.sources.iter().flat_map(copied_tests).collect();
    quality
}

impl Quality {
    fn add_function(&mut self, case: &Case, source: &Source, function: &Function) {
        let name = &function.name;
        let note = |message: String, fix: &str| {
            RULE.note(source.place(function.body.range.start), message, fix).at_most(Severity::Info)
        };
        let lines =
            source.code_in(&function.body.range).lines().filter(|line| line.contains(char::is_alphanumeric)).count();
        let settings = &case.settings.code;
        if lines > settings.function_lines {
            let severity = if lines > settings.long_function_lines { Severity::Warning } else { Severity::Info };
            self.long_functions.push(
                note(format!("{name} has {lines} lines of code."), "Split it into functions that each do one thing.")
                    .at_most(severity),
            );
        }
        let header = &source.code[function.range.start..function.body.range.start];
        let is_public = match source.language {
            Language::Go => name.starts_with(char::is_uppercase),
            Language::Rust | Language::Java => header.contains("pub"),
            _ => !name.starts_with(['_', '#']) && name != "constructor",
        };
        if !function.is_typed {
            self.untyped.push(note(format!("{name} lacks type annotations."), "Annotate its parameters and result."));
        }
        if is_public && !function.is_documented {
            self.undocumented.push(note(format!("{name} has no documentation."), "Say in a line what it does."));
        }
    }
}

fn copied_tests(source: &Source) -> Vec<Note> {
    let mut first_with: HashMap<(&str, String), &str> = HashMap::new();
    let mut notes = Vec::new();
    for test in &source.tests {
        let first = *first_with.entry((&test.group, source.normalised(&test.body.range))).or_insert(&test.name);
        if first != test.name && !source.code[test.range.start..test.body.range.start].contains('@') {
            let note = RULE.note(
                source.place(test.body.range.start),
                format!("{} is a copy of {first}.", test.name),
                "Make it test something else, or remove it.",
            );
            notes.push(note.at_most(Severity::Info));
        }
    }
    notes
}
