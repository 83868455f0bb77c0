//! Ties a runner's results to the tests' source.

use super::results::TestResult;
use super::source::{Language, Source, Test};
use crate::event::evidence::{Asked, Evidence, ask_all};
use std::collections::{BTreeSet, HashMap};

/// Past this many names, every test file is read instead of searched for.
const MAX_SEARCHED_NAMES: usize = 200;

pub struct TestFiles<'a> {
    pub sources: Vec<Source<'a>>,
    by_name: HashMap<String, Vec<(usize, usize)>>,
}

pub type Located<'s, 'a> = (&'s Source<'a>, &'s Test);

impl<'a> TestFiles<'a> {
    /// Reads the files of these results, and `also`.
    pub fn read<'r>(
        evidence: &'a Evidence,
        results: impl Iterator<Item = &'r TestResult>,
        also: Option<&str>,
    ) -> Asked<Self> {
        let (mut paths, mut unplaced) = (BTreeSet::from_iter(also), BTreeSet::new());
        for result in results {
            match result.file.as_deref().filter(|file| Language::of(file).is_some()) {
                Some(file) => _ = paths.insert(file),
                None => unplaced.extend(
                    Some(&*result.name)
                        .filter(|name| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_')),
                ),
            }
            // Cargo's paths start from the crate, which may lie anywhere in the workspace.
            if let Some(file) = result.file.as_deref().filter(|file| file.ends_with(".rs")) {
                paths.remove(file);
                unplaced.insert(&result.name);
            }
        }
        paths.extend(also);
        if !unplaced.is_empty() {
            let names = unplaced.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|");
            let holding = if unplaced.len() > MAX_SEARCHED_NAMES {
                r"func Test|#\[[a-z:]*test|@Test".into()
            } else {
                format!(r"(func|fn|void|def) ({names}) ?[(<]")
            };
            paths.extend(
                evidence.search(&["**/*_test.go", "**/*.{rs,java,py}"], Some(&holding))?.iter().map(String::as_str),
            );
        }
        let files = ask_all(paths.iter().map(|path| evidence.file(path)))?;
        let sources: Vec<Source> =
            paths.iter().zip(files).filter_map(|(path, file)| Source::parse(path, &file?.text)).collect();
        let mut by_name: HashMap<String, Vec<_>> = HashMap::new();
        for (file, source) in sources.iter().enumerate() {
            for (index, test) in source.tests.iter().enumerate() {
                by_name.entry(test.name.clone()).or_default().push((file, index));
            }
        }
        Ok(Self { sources, by_name })
    }

    pub fn source(&self, path: &str) -> Option<&Source<'a>> {
        self.sources.iter().find(|source| source.path == path)
    }

    /// Every test that the result may be that of; usually one.
    pub fn locate(&self, result: &TestResult) -> Vec<Located<'_, 'a>> {
        let in_file = |source: &Source| {
            result.file.as_ref().is_none_or(|file| source.path == *file || source.path.ends_with(&format!("/{file}")))
        };
        let places = self.by_name.get(&result.name).into_iter().flatten();
        places
            .map(|(file, index)| (&self.sources[*file], &self.sources[*file].tests[*index]))
            .filter(|(source, _)| in_file(source))
            .collect()
    }

    pub fn is_in(&self, result: &TestResult, path: &str) -> bool {
        result.file.as_deref() == Some(path) || self.locate(result).iter().any(|(source, _)| source.path == path)
    }

    /// `path:line` where that is known.
    pub fn place(&self, result: &TestResult) -> String {
        match self.locate(result).first() {
            Some((source, test)) => {
                source.place(test.range.start + source.text[test.range.clone()].find(&test.name).unwrap_or(0))
            }
            None => result.file.clone().unwrap_or_else(|| result.title().to_owned()),
        }
    }
}
