use super::input::Bundle;
use crate::event::evidence::{Asked, ask_all};
use crate::event::{Note, Rule, Severity};
use crate::verifiers::Case;
use crate::verifiers::code::paths::{candidates, first_present, join};
use crate::verifiers::code::rules::files;
use schemars::JsonSchema;
use serde::Serialize;

pub static RULE: Rule = Rule {
    name: "deliverables",
    severity: Severity::Critical,
    doc: "The bundle and `docs/<task_id>-spec.md` exist, and the files to delete are gone.

A file that the bundle plans and the workspace lacks is a `files` finding.

- Bad: the code is done, and there is no spec document.
- Good: `docs/T001-spec.md` says what was built.",
};

#[derive(Default)]
pub struct Delivered {
    /// The folder of the workspace that `target_dir` names.
    pub target: String,
    pub has_spec: bool,
    pub present: Vec<String>,
    /// Files that had to be deleted.
    pub left_behind: Vec<String>,
    pub checked: Vec<CheckedFile>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct CheckedFile {
    path: String,
    /// EXISTS, MISSING or DELETED.
    status: &'static str,
    lines: usize,
}

pub fn no_bundle(path: &str, why: &str) -> Note {
    RULE.note(path, why, "Generate the task's bundle, or send it inline as `bundle`.")
}

pub fn check(case: &Case, task_id: &str, bundle: &Bundle, told_target: Option<&str>) -> Asked<Delivered> {
    let evidence = case.evidence;
    let target = match told_target {
        Some(target) => candidates(target, "", "target")?.pop().unwrap_or_default(),
        None => find_target(case, task_id, bundle)?,
    };
    let spec_name = format!("docs/{task_id}-spec.md");
    let spec = first_present(evidence, &candidates(&spec_name, &target, "task_id")?);
    let found =
        ask_all(bundle.files.iter().map(|file| first_present(evidence, &candidates(&file.path, &target, "files")?)));
    let (spec, found) = (spec?, found?);
    let has_spec =
        spec.map(|path| evidence.file(&path)).transpose()?.flatten().is_some_and(|file| !file.text.trim().is_empty());
    let mut delivered = Delivered { has_spec, ..Delivered::default() };
    if !has_spec {
        let path = join(&target, &spec_name);
        delivered.notes.push(RULE.note(
            &path,
            format!("The mandatory spec document {path} is missing or empty."),
            format!("Write {path}."),
        ));
    }
    for (file, found) in bundle.files.iter().zip(found) {
        let lines = found
            .as_ref()
            .map(|path| evidence.file(path))
            .transpose()?
            .flatten()
            .map_or(0, |file| file.text.lines().count());
        let status = if found.is_some() {
            "EXISTS"
        } else if file.is_to_go() {
            "DELETED"
        } else {
            "MISSING"
        };
        delivered.checked.push(CheckedFile { path: file.path.clone(), status, lines });
        match (found, file.is_to_go()) {
            (Some(path), false) => delivered.present.push(path),
            (Some(path), true) => {
                delivered.notes.push(RULE.note(
                    &path,
                    format!("{path} had to be deleted, and is still there."),
                    format!("Delete {path}."),
                ));
                delivered.left_behind.push(path);
            }
            (None, false) => delivered.notes.push(files::missing(&file.path)),
            (None, true) => {}
        }
    }
    Ok(Delivered { target, ..delivered })
}

/// `target_dir` is a path on the author's machine, whose last parts may name a subfolder here.
fn find_target(case: &Case, task_id: &str, bundle: &Bundle) -> Asked<String> {
    let named = bundle.target_dir.as_deref().and_then(|path| candidates(path, "", "target_dir").ok());
    let Some(folder) = first_present(case.evidence, &named.unwrap_or_default())?.filter(|folder| !folder.is_empty())
    else {
        return Ok(String::new());
    };
    // A package often has its project's name: in /home/kim/shop, `shop/` is the package, not the target.
    let signs = |folder: &str| {
        let names = [
            "go.mod",
            "package.json",
            "Cargo.toml",
            "pyproject.toml",
            "pytest.ini",
            "setup.py",
            "pom.xml",
            "Makefile",
            "tests",
            &format!("docs/{task_id}-spec.md"),
        ]
        .map(|name| join(folder, name));
        Ok(ask_all(names.iter().map(|path| case.evidence.file(path)))?.iter().flatten().count())
    };
    let counts: Vec<usize> = ask_all([signs(&folder), signs("")])?;
    Ok(if counts[0] > 0 && counts[0] >= counts[1] || counts[0] > 1 { folder } else { String::new() })
}
