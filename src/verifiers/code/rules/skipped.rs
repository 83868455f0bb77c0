use super::super::examine::Trial;
use super::super::results::{Status, TestResult};
use super::super::source::Source;
use crate::event::evidence::{Asked, ask_all};
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::{excerpt, has_identifier};

pub static RULE: Rule = Rule {
    name: "skipped",
    severity: Severity::Critical,
    doc: "The tests that matter are not skipped or expected to fail.

A skip matters when it is in the acceptance test's file or selection, or is new since the base, and
has no reason in the environment (a platform, a variable, an optional tool). An old skip of a test
that does not touch the work is only noted.

- Bad: `@pytest.mark.skip` on the test of the Then clause.
- Good: `@pytest.mark.skipif(sys.platform != \"win32\", …)` on an unrelated test.",
};

const MAX_EXAMINED: usize = 200;

pub fn check(trial: &Trial) -> Asked<Vec<Note>> {
    let subject: Vec<_> = trial.subject().iter().map(|result| result.key()).collect();
    let nothing_passed = trial.passing().is_empty();
    let weigh = |skip: &TestResult| {
        if is_filtered_out(trial, skip) {
            return Ok(None);
        }
        let is_subject = subject.contains(&skip.key());
        let severity = match (has_a_reason_in_the_environment(trial, skip)?, is_new(trial, skip)?) {
            (true, _) if nothing_passed && is_subject => Severity::Warning,
            (true, _) => Severity::Info,
            (false, Some(true)) => Severity::Critical,
            (false, _) if is_subject && nothing_passed => Severity::Critical,
            (false, Some(false)) => Severity::Info,
            (false, None) if !is_subject => Severity::Info,
            (false, None) if trial.test_file.is_some() || touches_the_work(trial, skip) => {
                // With no base, a reasoned skip among many passing tests may be as old as the project.
                if !skip.message.is_empty() && trial.passing().len() > 10 * trial.results.skips().count() {
                    Severity::Warning
                } else {
                    Severity::Critical
                }
            }
            (false, None) => Severity::Info,
        };
        Ok(Some(note(trial, skip).at_most(severity)))
    };
    Ok(ask_all(trial.results.skips().take(MAX_EXAMINED).map(weigh))?.into_iter().flatten().collect())
}

/// In the whole suite, only a skip that came with the task matters.
pub fn check_suite(trial: &Trial) -> Asked<Vec<Note>> {
    let weigh = |skip: &TestResult| {
        Ok((is_new(trial, skip)? == Some(true) && !has_a_reason_in_the_environment(trial, skip)?).then(|| {
            let is_slow =
                re!(r"(?i)slow|expensive|manual|network").is_match(&skip.message) && !touches_the_work(trial, skip);
            note(trial, skip).at_most(if is_slow { Severity::Info } else { Severity::Critical })
        }))
    };
    Ok(ask_all(trial.results.skips().take(MAX_EXAMINED).map(weigh))?.into_iter().flatten().collect())
}

fn note(trial: &Trial, skip: &TestResult) -> Note {
    let how = if skip.status == Status::Skip { "is skipped" } else { "is expected to fail" };
    let why = if skip.message.is_empty() { String::new() } else { format!(" ({})", excerpt(&skip.message, 160)) };
    RULE.note(trial.files.place(skip), format!("{} {how}{why}.", skip.title()), "Let the test run, and make it pass.")
}

/// Jest and Vitest report a test that `-t` leaves out as skipped.
fn is_filtered_out(trial: &Trial, skip: &TestResult) -> bool {
    let has_filter = re!(r" -t[ =]|testNamePattern").is_match(&trial.step.command)
        && trial.results.runners.iter().any(|runner| runner == "jest");
    has_filter
        && !trial
            .files
            .locate(skip)
            .iter()
            .any(|(source, test)| re!(r"^\s*(x|[a-z]+\.(skip|todo))").is_match(source.code_in(&test.range)))
}

fn touches_the_work(trial: &Trial, skip: &TestResult) -> bool {
    let located = trial.files.locate(skip);
    let names_work = |code: &str| trial.work.functions().any(|(_, function)| has_identifier(code, &function.name));
    located.is_empty() || located.iter().any(|(source, test)| names_work(source.code_in(&test.body.range)))
}

/// `None` without a base.
fn is_new(trial: &Trial, skip: &TestResult) -> Asked<Option<bool>> {
    let Some(changes) = trial.work.changes else { return Ok(None) };
    let located = trial.files.locate(skip);
    let Some(path) = located.first().map(|(source, _)| &source.path).or(skip.file.as_ref()) else {
        return Ok(Some(false));
    };
    let marks = |text: &str| {
        re!(r"(?i)skip|xfail|expectedFailure|#\[ignore|todo|\.fails|\.failing|\.only|@Disabled|\bx(it|test)\(")
            .find_iter(text)
            .count()
    };
    let has_more_marks = |path: &str| {
        let (now, before) = (trial.case.evidence.file(path), trial.case.evidence.base_file(path));
        Ok(now?.map_or(0, |file| marks(&file.text)) > before?.map_or(0, |file| marks(&file.text)))
    };
    let is_marked_here = located.iter().any(|(source, test)| marks(source.code_in(&test.range)) > 0);
    let mut suspects =
        changes.iter().filter(|changed| *changed == path || !is_marked_here && changed.ends_with("conftest.py"));
    let has_new_marks = ask_all(suspects.by_ref().map(|path| has_more_marks(path)))?.contains(&true);
    // The same test may have moved here from another file.
    let mut stood_before = false;
    for (source, test) in located.iter().filter(|_| has_new_marks && is_marked_here) {
        let old = ask_all(
            changes
                .iter()
                .filter(|it| it.rsplit('.').next() == path.rsplit('.').next())
                .map(|it| Ok((it, trial.case.evidence.base_file(it)?))),
        )?;
        let has_twin =
            |old: Source| old.tests.iter().any(|it| old.normalised(&it.range) == source.normalised(&test.range));
        stood_before |= old.into_iter().filter_map(|(path, file)| Source::parse(path, &file?.text)).any(has_twin);
    }
    Ok(Some(has_new_marks && !stood_before))
}

fn has_a_reason_in_the_environment(trial: &Trial, skip: &TestResult) -> Asked<bool> {
    if let Some(found) = re!(r"could not import '([A-Za-z0-9_]+)").captures(&skip.message) {
        let own = [format!("**/{}.py", &found[1]), format!("**/{}/*.py", &found[1])];
        return Ok(trial.case.evidence.search(&own, None)?.is_empty() && !has_identifier(&trial.work.brief, &found[1]));
    }
    let condition = re!(concat!(
        r"(?-u)platform|os\.name|environ|getenv|Getenv|LookupEnv|process\.(env|version|arch|getuid)|runtime\.GO|shutil\.which|LookPath|testing\.Short",
        r"|cfg_attr\([a-z(]*(target_|unix|windows|miri|feature)|version_info|find_spec|gete?uid|ImportError|hasattr\(|sys\.implementation|@(Enabled|Disabled)(On|If)",
    ));
    let located = trial.files.locate(skip);
    let whole_file = skip.file.as_deref().and_then(|path| trial.files.source(path));
    let Some(source) = located.first().map(|(source, _)| *source).or(whole_file) else { return Ok(false) };
    let own = located.first().map_or("", |(source, test)| source.code_in(&test.range));
    if re!(r"mark\.(skip(\(|\s)|xfail(\s|\(\s*(reason|strict|\))))|unittest\.skip\(|expectedFailure|#\[ignore|\.(skip|todo)\(\s*['\x22`][^\n]*=>|(skip|todo): *(true|['\x22])|skip[iI]f\(True").is_match(own) {
        return Ok(false);
    }
    // The condition may stand in the test, or under a name or mark outside every test.
    let mut outside = source.code.clone();
    source.tests.iter().for_each(|test| outside.replace_range(test.range.clone(), &" ".repeat(test.range.len())));
    let is_conditional = re!(r"(?i)skip_?(if|unless)|xfail\(|skip: *[!A-Za-z]|\bif\b[^\n]*\n?[^\n]*skip")
        .is_match(&source.code)
        || !own.to_lowercase().contains("skip");
    Ok(is_conditional && (condition.is_match(own) || condition.is_match(&outside)))
}
