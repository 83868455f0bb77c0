use super::super::paths::quoted;
use super::super::source::Source;
use crate::event::evidence::{Asked, ask_all};
use crate::event::run::{End, Run, Step};
use crate::event::{Note, Rule, Severity};
use crate::verifiers::Case;
use crate::verifiers::words::excerpt;

pub static RULE: Rule = Rule {
    name: "files",
    severity: Severity::Critical,
    doc: "Each file that the task reports or had to deliver exists, and parses.

Where tree-sitter finds an error, the language's own parser has the last word. If there is none to
ask, the finding is a warning.

- Bad: `filesCreated` lists `src/index.js`, and there is no such file.
- Good: the list matches the workspace.",
};

pub fn missing(path: &str) -> Note {
    RULE.note(path, format!("{path} does not exist."), format!("Create {path}, or correct the list of files."))
}

pub fn check_syntax(case: &Case, paths: &[String]) -> Asked<Vec<Note>> {
    Ok(ask_all(paths.iter().map(|path| syntax_error(case, path)))?.into_iter().flatten().collect())
}

fn syntax_error(case: &Case, path: &str) -> Asked<Option<Note>> {
    let Some(file) = case.evidence.file(path)?.filter(|file| !file.unread) else { return Ok(None) };
    let note = |line: usize, cause: &str| {
        RULE.note(format!("{path}:{line}"), format!("{path} does not parse: {cause}"), "Mend the syntax.")
    };
    // Fixtures may be broken on purpose, and some tools' JSON has comments.
    if crate::pattern::re!(r"(^|/)(fixtures?|testdata|\.vscode)/|[jt]sconfig[^/]*$|rc\.json$").is_match(path) {
        return Ok(None);
    }
    if path.ends_with(".json") {
        let error = serde_json::from_str::<serde::de::IgnoredAny>(file.text.trim_start_matches('\u{feff}')).err();
        return Ok(error.map(|error| note(error.line(), &error.to_string())));
    }
    let Some((source, offset)) =
        Source::parse(path, &file.text).and_then(|source| source.syntax_error.map(|offset| (source, offset)))
    else {
        return Ok(None);
    };
    let near = format!("near `{}`", excerpt(&source.text[offset..], 40));
    let Some(command) = source.language.syntax_command(&quoted(path)) else {
        return Ok(Some(note(source.line(offset), &near).at_most(Severity::Warning)));
    };
    let steps = case.evidence.run(Run { steps: vec![Step { command, folder: String::new() }], ..Run::default() })?;
    Ok(steps.first().and_then(|step| match step.end {
        End::Exit(0) => None,
        End::Exit(1 | 2) => Some(note(
            source.line(offset),
            step.output.lines().rfind(|line| line.contains("rror") || line.contains("expected")).unwrap_or(&near),
        )),
        _ => Some(note(source.line(offset), &near).at_most(Severity::Warning)),
    }))
}
