//! Finds the command that runs a project's whole test suite.

use super::paths::{join, quoted};
use super::source::{Language, is_test_path};
use crate::event::evidence::{Asked, Evidence};
use crate::event::run::Step;
use crate::pattern::re;

/// `near` are the task's files, which choose the language and the package. `usual` is a command
/// that is known to run some of the tests, and lends its interpreter and variables.
pub fn find(evidence: &Evidence, near: &[&str], usual: Option<&Step>) -> Asked<Option<Step>> {
    let Some((path, language)) = near.iter().find_map(|path| Some((*path, Language::of(path)?))) else {
        return Ok(None);
    };
    let manifests: &[&str] = match language {
        Language::Python => &["**/{pytest.ini,pyproject.toml,setup.cfg,setup.py,tox.ini}"],
        Language::JavaScript | Language::TypeScript => &["**/package.json"],
        Language::Rust => &["**/Cargo.toml"],
        Language::Go => &["**/go.mod"],
        Language::Java => &["**/{pom.xml,build.gradle,build.gradle.kts}"],
    };
    let folder_of = |manifest: &str| manifest.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    let encloses =
        |manifest: &&String| folder_of(manifest).is_empty() || path.starts_with(&format!("{}/", folder_of(manifest)));
    let manifest =
        evidence.search(manifests, None)?.iter().filter(encloses).max_by_key(|manifest| folder_of(manifest).len());
    let folder = manifest
        .map(|manifest| folder_of(manifest))
        .unwrap_or_else(|| usual.map(|step| step.folder.clone()).unwrap_or_default());
    let usual = usual.map_or("", |step| &step.command);
    let command = match (language, manifest) {
        (Language::Python, _) => python(evidence, &folder, usual)?,
        (Language::JavaScript | Language::TypeScript, _) => {
            let package = manifest.map(|manifest| evidence.file(manifest)).transpose()?.flatten();
            let package: serde_json::Value = package
                .and_then(|file| serde_json::from_str(file.text.trim_start_matches('\u{feff}')).ok())
                .unwrap_or_default();
            javascript(package["scripts"]["test"].as_str(), usual)
        }
        (_, None) => return Ok(None),
        (Language::Rust, _) => "cargo test".into(),
        (Language::Go, _) => "go test ./...".into(),
        (Language::Java, Some(manifest)) => {
            if manifest.ends_with(".xml") { "mvn -q -o test" } else { "gradle --offline test" }.into()
        }
    };
    Ok(Some(Step { command, folder }))
}

fn python(evidence: &Evidence, folder: &str, usual: &str) -> Asked<String> {
    let variables = re!(r"^([A-Z_]+=\S* +)*").find(usual).map_or("", |found| found.as_str());
    let interpreter =
        re!(r"(\S*python[0-9.]*) +-m ").captures(usual).map_or("python3".to_owned(), |found| found[1].to_owned());
    let python = [join(&globset::escape(folder), "**/*.py")];
    let (for_unittest, for_pytest) = (
        evidence.search(&python, Some(r"\((unittest\.)?\w*TestCase\)")),
        evidence.search(&python, Some(r"(?m)^(async )?def test|^(import|from) pytest")),
    );
    let (for_unittest, for_pytest) = (for_unittest?, for_pytest?);
    let wants_pytest = usual.contains("pytest") || for_pytest.iter().any(|path| is_test_path(path));
    let Some(test) = for_unittest.iter().find(|path| is_test_path(path)).filter(|_| !wants_pytest) else {
        let bare = re!(r"^([A-Z_]+=\S* +)*\S*pytest( |$)").find(usual).map(|found| found.as_str().trim().to_owned());
        return Ok(bare.unwrap_or_else(|| format!("{variables}{interpreter} -m pytest")));
    };
    // Discovery does not enter a folder that is not a package.
    let top = test[folder.len()..].trim_start_matches('/').split_once('/').map_or("", |(top, _)| top);
    let is_package = top.is_empty() || evidence.file(&join(folder, &join(top, "__init__.py")))?.is_some();
    Ok(format!(
        "{variables}{interpreter} -m unittest discover{}",
        if is_package { String::new() } else { format!(" -s {}", quoted(top)) }
    ))
}

fn javascript(script: Option<&str>, usual: &str) -> String {
    let runner = re!(r"(?:^|&& *)((?:node [^&|;]*--test|jest|vitest|mocha)(?: [^&|;]*)?)");
    match script.filter(|script| !script.contains("no test specified")) {
        // The runner alone: npm is slow to start, and a linter in the same script is not a unit test.
        Some(script) => {
            match runner.captures(script).filter(|_| !script.contains("build") && !script.contains("tsc")) {
                Some(found) if found[1].starts_with("node") => found[1].trim().into(),
                Some(found) => format!("PATH=\"$PWD/node_modules/.bin:$PATH\" {}", found[1].trim()),
                None => "npm test".into(),
            }
        }
        None if usual.contains("vitest") => "npx vitest run".into(),
        None if usual.contains("jest") => "npx jest".into(),
        None => "node --test".into(),
    }
}
