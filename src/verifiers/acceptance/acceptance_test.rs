use super::input::Input;
use crate::event::evidence::{Asked, Evidence};
use crate::event::fault::Fault;
use crate::event::run::Step;
use crate::event::{Note, Rule, Severity};
use crate::verifiers::code::source::{Language, is_test_path};
use crate::verifiers::code::{paths, suite};

pub static RULE: Rule = Rule {
    name: "acceptance_test",
    severity: Severity::Critical,
    doc:
        "The task has an executable acceptance test.

It is named in `acceptanceTest`, in `result.acceptanceTest`, or in `.aa/tasks/<taskId>/`. With none
named, the best status is `warning`. A test that is named but does not exist is a failure.

- Bad: unit tests alone.
- Good: `\"acceptanceTest\": {\"filePath\": \"tests/test_refund.py\", \"runCommand\": \"pytest tests/test_refund.py\"}`",
};

pub const MAX_COMMAND_BYTES: usize = 16 * 1024;

pub struct AcceptanceTest {
    /// As it was named.
    pub named_file: Option<String>,
    /// In the workspace.
    pub file: Option<String>,
    pub step: Option<Step>,
}

impl AcceptanceTest {
    pub fn find(evidence: &Evidence, input: &Input) -> Asked<Option<Self>> {
        let Some(named) = input.named_test(evidence)? else { return Ok(None) };
        let mut command = named.run_command;
        if command.as_ref().is_some_and(|it| it.len() > MAX_COMMAND_BYTES || it.contains('\0')) {
            return Err(Fault::limit(
                "acceptanceTest.runCommand",
                format!("longer than {MAX_COMMAND_BYTES} bytes, or holds a NUL"),
            )
            .into());
        }
        let in_command = command
            .iter()
            .flat_map(|it| it.split([' ', ':', '\'', '"']))
            .find(|word| is_test_path(word) && Language::of(word).is_some() && !word.contains('*'));
        let wanted = named
            .file_path
            .as_deref()
            .or(in_command)
            .map(|path| path.split("::").next().unwrap_or(path).trim().to_owned());
        let candidates =
            wanted.as_deref().map(|path| paths::candidates(path, "", "acceptanceTest.filePath")).transpose()?;
        let file = paths::first_present(evidence, &candidates.unwrap_or_default())?;
        // The agent's absolute paths start where the workspace was on its machine.
        if let Some(root) = wanted
            .as_deref()
            .zip(file.as_deref())
            .and_then(|(wanted, file)| wanted.strip_suffix(file))
            .filter(|root| root.starts_with('/') && root.len() > 1)
        {
            command = command.map(|command| command.replace(root, "./").replace(root.trim_end_matches('/'), "."));
        }
        let step = match (command, &file) {
            _ if named.file_path.is_some() && file.is_none() => None,
            (Some(command), _) => Some(Step { command, folder: String::new() }),
            (None, Some(file)) => suite::find(evidence, &[file], None)?,
            (None, None) => None,
        };
        Ok(Some(Self { named_file: named.file_path, file, step }))
    }
}

pub fn check(test: Option<&AcceptanceTest>) -> Option<Note> {
    let fix = "Write a test of the Given/When/Then, and give its filePath and runCommand as result.acceptanceTest.";
    match test {
        Some(AcceptanceTest { step: Some(_), .. }) => None,
        Some(AcceptanceTest { named_file: Some(path), file: None, .. }) => {
            Some(RULE.note(path, format!("The acceptance test {path} does not exist."), fix))
        }
        Some(_) => Some(
            RULE.note("acceptanceTest", "The acceptance test has no command that runs it.", fix)
                .at_most(Severity::Warning),
        ),
        None => Some(
            RULE.note(
                "acceptanceTest",
                "No acceptance test found: the executor did not follow the mandatory workflow.",
                fix,
            )
            .at_most(Severity::Warning),
        ),
    }
}
