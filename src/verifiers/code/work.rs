//! The work of a task: the source files that it touched, and the functions that it added or changed.

use super::source::{Function, Language, Source, is_test_path};
use crate::event::evidence::{Asked, ask_all};
use crate::pattern::re;
use crate::verifiers::Case;
use std::collections::{BTreeSet, HashSet};

/// With no work named, this many of the project's sources stand in for it.
const MAX_STAND_INS: usize = 300;

pub struct Work<'a> {
    pub sources: Vec<WorkSource<'a>>,
    /// Touched files that are neither tests, documents nor in a language that we parse.
    pub other_files: Vec<String>,
    /// The paths that differ from the base; `None` without one.
    pub changes: Option<&'a [String]>,
    /// The task touched no source, so the sources are the whole project's and not the agent's to answer for.
    pub is_stand_in: bool,
    /// What the task was asked to do, in the requester's words.
    pub brief: String,
}

pub struct WorkSource<'a> {
    pub source: Source<'a>,
    pub before: Option<Source<'a>>,
    changed: Vec<usize>,
}

impl WorkSource<'_> {
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.changed.iter().map(|index| &self.source.functions[*index])
    }

    /// Whether this line of code came with the task.
    pub fn is_new(&self, offset: usize) -> bool {
        let start = self.source.text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let line = self.source.text[start..].lines().next().unwrap_or_default().trim();
        !self.source.is_test_code(offset) && self.before.as_ref().is_none_or(|before| !before.text.contains(line))
    }
}

pub fn has_base(case: &Case) -> bool {
    !case.data["workspace"]["base"].is_null()
}

/// Documents, plans and project manifests: no test exercises them.
pub fn is_paperwork(path: &str) -> bool {
    re!(concat!(
        r"(?i)\.(md|rst|txt|lock|sum|mod|png|svg|jpg)$|(^|/)(\.aa|\.tasker|\.github|docs?|bundles)/|(^|/)tasks/[^/]*\.json$|(^|/)\.[^/]*$",
        r"|(^|/)(licen[sc]e[^/]*|makefile|package(-lock)?\.json|cargo\.toml|pyproject\.toml|setup\.(py|cfg)|build\.rs|[^/]*\.ini|[^/]*\.config\.[a-z]+|tsconfig\.json|pom\.xml)$",
    ))
    .is_match(path)
}

impl<'a> Work<'a> {
    /// `reported` are the paths that the agent or the plan names; with a base, the differences count instead.
    pub fn find(case: &Case<'a>, reported: &[String], test_file: Option<&str>, brief: String) -> Asked<Self> {
        let evidence = case.evidence;
        let changes = has_base(case).then(|| evidence.changes()).transpose()?;
        // Rust keeps tests beside the code, so its test file may be the work as well.
        let is_work = |path: &&String| {
            !is_test_path(path) && !is_paperwork(path) && (Some(path.as_str()) != test_file || path.ends_with(".rs"))
        };
        let touched: BTreeSet<&String> = changes.unwrap_or(reported).iter().filter(is_work).collect();
        let files = ask_all(touched.iter().map(|path| evidence.file(path)));
        let befores = ask_all(touched.iter().filter(|_| changes.is_some()).map(|path| evidence.base_file(path)));
        let (files, befores) = (files?, befores?);
        let mut work = Self { sources: vec![], other_files: vec![], changes, is_stand_in: false, brief };
        for (index, (path, file)) in touched.into_iter().zip(files).enumerate() {
            let Some(file) = file.filter(|file| !file.unread) else { continue };
            let before = befores.get(index).copied().flatten().and_then(|before| Source::parse(path, &before.text));
            match Source::parse(path, &file.text) {
                Some(source) => work.sources.push(WorkSource::new(source, before)),
                None => work.other_files.push(path.clone()),
            }
        }
        if work.functions().next().is_none()
            && work.other_files.is_empty()
            && !work.sources.iter().any(|it| work.has_new_values(it))
        {
            let paths: Vec<&String> =
                evidence.search(&[Language::GLOB], None)?.iter().filter(is_work).take(MAX_STAND_INS).collect();
            let files = ask_all(paths.iter().map(|path| evidence.file(path)))?;
            let sources = paths.iter().zip(files).filter_map(|(path, file)| Source::parse(path, &file?.text));
            work.sources = sources.map(|source| WorkSource::new(source, None)).collect();
            work.is_stand_in = true;
        }
        Ok(work)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Source<'a>, &Function)> {
        self.sources.iter().flat_map(|work| work.functions().map(move |function| (&work.source, function)))
    }

    /// The sources that the agent answers for.
    pub fn own_sources(&self) -> &[WorkSource<'a>] {
        if self.is_stand_in { &[] } else { &self.sources }
    }

    /// For the judge to read.
    pub fn listing(&self) -> String {
        self.own_sources().iter().map(|it| format!("--- {}\n{}\n", it.source.path, it.source.text)).collect()
    }

    fn has_new_values(&self, work: &WorkSource) -> bool {
        work.source.literals.iter().any(|literal| work.is_new(literal.range.start))
    }

    /// Constants, tables and enums that came with the task. Hollowing does not reach them.
    pub fn new_constants(&self) -> HashSet<&str> {
        let declarations = re!(
            r"(?m)^(?:\s*(?:pub(?:\([a-z]+\))? )?(?:const|static|enum) |(?:export )?(?:const|var|enum) |class |\s{0,4})([A-Z][A-Z0-9_]+(?-u:\b)|[A-Z][A-Za-z0-9]*(?: [A-Za-z]+)? =|[A-Z][A-Za-z]*\([A-Za-z., ]*Enum)"
        );
        let mut names = HashSet::new();
        for work in self.own_sources() {
            for name in declarations.captures_iter(&work.source.code).filter_map(|found| found.get(1)) {
                let in_function = work.source.functions.iter().any(|function| function.range.contains(&name.start()));
                if !in_function && work.is_new(name.start()) {
                    names.extend(name.as_str().split([' ', '(']).next());
                }
            }
        }
        names
    }
}

impl<'a> WorkSource<'a> {
    fn new(source: Source<'a>, before: Option<Source<'a>>) -> Self {
        let old: HashSet<String> =
            before.iter().flat_map(|before| before.functions.iter().map(|it| before.normalised(&it.range))).collect();
        let is_changed = |index: &usize| {
            let function = &source.functions[*index];
            !source.is_test_code(function.range.start) && !old.contains(&source.normalised(&function.range))
        };
        Self { changed: (0..source.functions.len()).filter(is_changed).collect(), source, before }
    }
}
