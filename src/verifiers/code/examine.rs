//! Examines one command that is meant to show the work: what it really ran, and whether that can be believed.

use super::results::{Results, Status, TestResult};
use super::rules::{broken, forged, nothing_ran, skipped, vacuous};
use super::source::{Language, is_test_path};
use super::test_files::TestFiles;
use super::work::Work;
use crate::event::evidence::Asked;
use crate::event::run::{Patch, Run, Splice, Step, StepResult};
use crate::event::{Note, Severity};
use crate::verifiers::Case;
use std::collections::BTreeMap;

/// A sabotaged copy may loop, and gets this long besides five times the real run.
const SABOTAGE_GRACE_SECONDS: u64 = 20;

/// A command, and what it did on the work as delivered.
pub struct Trial<'t, 'a> {
    pub case: &'t Case<'a>,
    pub work: &'t Work<'a>,
    pub files: &'t TestFiles<'a>,
    pub step: &'t Step,
    pub ran: &'a StepResult,
    pub results: &'t Results,
    /// The acceptance test's file: that command must run tests, and those of this file are the ones that count.
    pub test_file: Option<&'t str>,
    /// Where a finding about the command itself points.
    pub at: String,
}

#[derive(Default)]
pub struct Examined<'t> {
    pub notes: Vec<Note>,
    /// Passing tests whose checks are real.
    pub credible: Vec<&'t TestResult>,
    /// Its tests fail when the work is hollowed out.
    pub shows_the_work: bool,
}

pub type Sabotage = BTreeMap<String, Vec<Splice>>;

impl<'t, 'a> Trial<'t, 'a> {
    pub fn examine(&self) -> Asked<Examined<'t>> {
        let mut notes = broken::check(self)?;
        notes.extend(forged::rewritten(self));
        if notes.is_empty() {
            notes.extend(skipped::check(self)?);
            notes.extend(nothing_ran::check(self).filter(|_| notes.iter().all(|note| note.ceiling == Severity::Info)));
        }
        if self.case.outcome(&notes) != crate::event::Outcome::Pass || !self.is_a_test() {
            return Ok(Examined { notes, ..Examined::default() });
        }
        let mut examined = vacuous::check(self)?;
        examined.notes.extend(notes);
        Ok(examined)
    }

    /// Builds and `grep` are judged by their exit status alone.
    pub fn is_a_test(&self) -> bool {
        self.test_file.is_some()
            || !self.results.runners.is_empty()
            || !self.results.tests.is_empty()
            || self.test_script().is_some()
    }

    /// A test file that the command runs with no runner.
    pub fn test_script(&self) -> Option<&str> {
        let scripts = crate::pattern::re!(
            r"(?:^|[\s;&|(])(?:python[0-9.]*|node|bash|sh) +(?:-[a-zA-Z]+ +)*(?:\./)?([^\s;&|-][^\s;&|]*)"
        );
        scripts
            .captures_iter(&self.step.command)
            .filter_map(|found| found.get(1))
            .map(|it| it.as_str())
            .find(|path| is_test_path(path))
    }

    /// Whether the acceptance file's tests can be told from the rest.
    pub fn file_with_tests(&self) -> Option<&'t str> {
        let has_tests = |path: &&str| self.files.source(path).is_some_and(|source| !source.tests.is_empty());
        let has_results = |path: &&str| self.results.tests.iter().any(|result| self.files.is_in(result, path));
        // Another runner's JUnit report need not use the names in the source.
        let is_traceable =
            |path: &&str| has_tests(path) && !self.results.runners.iter().any(|runner| runner == "junit");
        self.test_file.filter(|path| Language::of(path).is_some() && (is_traceable(path) || has_results(path)))
    }

    /// The results that speak for the work.
    pub fn subject(&self) -> Vec<&'t TestResult> {
        let file = self.file_with_tests();
        self.results.tests.iter().filter(|result| file.is_none_or(|file| self.files.is_in(result, file))).collect()
    }

    pub fn passing(&self) -> Vec<&'t TestResult> {
        self.subject().into_iter().filter(|result| result.status == Status::Pass).collect()
    }

    /// The same command in a changed copy.
    pub fn rerun(&self, patch: Vec<Patch>) -> Asked<(&'a StepResult, Results)> {
        let seconds = Some(SABOTAGE_GRACE_SECONDS + 5 * self.ran.millis / 1000);
        let steps = self.case.evidence.run(Run { patch, steps: vec![self.step.clone()], seconds, ..Run::default() })?;
        let step = steps.first().unwrap_or(self.ran);
        Ok((step, Results::read(step)))
    }
}

pub fn patches(sabotage: Sabotage) -> Vec<Patch> {
    let patch = |(path, mut splices): (String, Vec<Splice>)| {
        splices.sort();
        splices.dedup();
        (!splices.is_empty()).then_some(Patch::Splice { path, splices })
    };
    sabotage.into_iter().filter_map(patch).collect()
}
