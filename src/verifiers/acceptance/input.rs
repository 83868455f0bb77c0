//! The acceptance verifier's input, and where its test is named.

use crate::event::evidence::{Asked, Evidence};
use crate::event::fault::Fault;
use crate::event::task::{or_default, relative_path};
use crate::pattern::re;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    pub task_id: String,
    pub task_name: Option<String>,
    pub specification: Specification,
    #[serde(default, deserialize_with = "or_default")]
    pub result: Report,
    acceptance_test: Option<Named>,
}

#[derive(Deserialize)]
pub struct Specification {
    #[serde(default, deserialize_with = "or_default")]
    pub given: String,
    #[serde(default, deserialize_with = "or_default")]
    pub when: String,
    pub then: String,
}

/// What the agent says that it did.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(default, deserialize_with = "or_default")]
    pub files_created: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub files_modified: Vec<String>,
    pub test_results: Option<Claim>,
    acceptance_test: Option<Named>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Claim {
    pub total: Option<usize>,
    pub passed: Option<usize>,
    pub failed: Option<usize>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    pub file_path: Option<String>,
    pub run_command: Option<String>,
}

impl Named {
    fn if_given(self) -> Option<Self> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let named = Self { file_path: given(self.file_path), run_command: given(self.run_command) };
        (named.file_path.is_some() || named.run_command.is_some()).then_some(named)
    }
}

impl Input {
    /// The first place that names a test: the requester's pin, the result, then the task's own files.
    pub fn named_test(&self, evidence: &Evidence) -> Asked<Option<Named>> {
        if let Some(named) =
            [&self.acceptance_test, &self.result.acceptance_test].into_iter().find_map(|it| it.clone()?.if_given())
        {
            return Ok(Some(named));
        }
        let folder = relative_path(&format!(".aa/tasks/{}", self.task_id))
            .ok_or_else(|| Fault::malformed("taskId", "leads outside the workspace"))?;
        let (notes, result) =
            (evidence.file(&format!("{folder}/acceptance-test.md")), evidence.file(&format!("{folder}/result.json")));
        let (notes, result) = (notes?, result?);
        let in_notes = notes.and_then(|file| read_notes(&file.text).if_given());
        let in_result = result.and_then(|file| {
            serde_json::from_str::<Report>(file.text.trim_start_matches('\u{feff}')).ok()?.acceptance_test?.if_given()
        });
        Ok(match (in_notes, in_result) {
            (Some(notes), Some(result)) if notes.run_command.is_none() => Some(result),
            (notes, result) => notes.or(result),
        })
    }
}

/// Reads `acceptance-test.md`: labels in any style, and the command inline or fenced.
fn read_notes(text: &str) -> Named {
    let text = text
        .replace(['\u{feff}', '\r'], "")
        .replace('\u{a0}', " ")
        .replace(['“', '”'], "\"")
        .replace(['‘', '’'], "'")
        .replace("\\\n", " ");
    let label = re!(r"(?i)^[\s#>|*_+0-9.-]*((?:[a-z]+[ _]?){1,5}?)[*_\s]*(?:[:=|][*_\s]*(.*?)[\s|]*)?$");
    let looks_like_a_command = re!(
        r"^(cd .*&& *)?([A-Z_]+=\S* +)*(\S*/)?(python[0-9.]*|pytest|uv|poetry|tox|node|np[mx]|yarn|pnpm|jest|vitest|cargo|go|make|mvn|gradlew?|bash|sh)( |$)|^\./\S"
    );
    let bare = |value: &str| {
        re!(r"`([^`]+)`")
            .captures(value)
            .map_or(value, |found| found.get(1).map_or("", |it| it.as_str()))
            .trim()
            .trim_start_matches("$ ")
            .to_owned()
    };
    let (mut files, mut commands) = (Vec::new(), Vec::new());
    let (mut heading, mut fence): (String, Option<Vec<String>>) = (String::new(), None);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        let value = match (&mut fence, is_fence) {
            (None, true) => {
                fence = Some(vec![]);
                continue;
            }
            (Some(lines), false) => {
                lines.extend(Some(line.trim_start_matches("$ ").to_owned()).filter(|line| !line.starts_with('#')));
                continue;
            }
            (Some(_), true) => {
                let lines = fence.take().unwrap_or_default();
                let is_command = |line: &&String| {
                    looks_like_a_command.is_match(line)
                        || line.starts_with("cd ")
                        || line.starts_with("export ")
                        || line.starts_with("source ")
                };
                // A transcript has the output under the command.
                let script: Vec<&str> = lines
                    .iter()
                    .enumerate()
                    .take_while(|(index, line)| *index == 0 || is_command(line))
                    .map(|(_, line)| &**line)
                    .collect();
                script.join(" && ")
            }
            (None, false) => match label.captures(line).filter(|found| {
                (found.get(2).is_some() || line.starts_with(['#', '*', '_'])) && !looks_like_a_command.is_match(line)
            }) {
                Some(found) => {
                    heading = found[1].to_lowercase();
                    bare(found.get(2).map_or("", |it| it.as_str()))
                }
                None => bare(line.trim_start_matches(['-', '*', '>', ' '])),
            },
        };
        let is_for_command = ["run", "command", "execute", "cmd"].iter().any(|word| heading.contains(word));
        let quoted = re!(r"`([^`]+)`").captures_iter(line).map(|found| (false, found[1].to_owned()));
        for (is_labelled, value) in [(true, value)].into_iter().chain(quoted).filter(|(_, value)| !value.is_empty()) {
            let is_path = re!(r"^[^`:*]+\.[a-z]{1,4}$").is_match(&value)
                && (!value.contains(' ') || heading.contains("file") || heading.contains("path"));
            let is_command =
                looks_like_a_command.is_match(&value) && (is_for_command || value.contains(' ') || !is_path);
            match is_labelled {
                _ if is_command => commands.push((!(is_labelled && is_for_command), value)),
                true if is_for_command && !is_path && !value.ends_with([':', '.']) => commands.push((true, value)),
                _ if is_path => files.push((
                    !(is_labelled && ["file", "path", "location"].iter().any(|word| heading.contains(word))),
                    value,
                )),
                _ => {}
            }
        }
    }
    let likeliest = |found: Vec<(bool, String)>| {
        found.into_iter().min_by_key(|(is_unlabelled, _)| *is_unlabelled).map(|(_, value)| value)
    };
    files.sort_by_key(|(_, path)| !crate::verifiers::code::source::is_test_path(path));
    Named { file_path: likeliest(files), run_command: likeliest(commands) }
}
