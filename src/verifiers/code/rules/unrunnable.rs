use super::super::examine::Trial;
use super::super::results::TestResult;
use crate::event::evidence::Asked;
use crate::event::fault::{self, Fault};
use crate::event::run::End;
use crate::event::{Note, Rule, Severity};
use crate::pattern::re;
use crate::verifiers::words::excerpt;

pub static RULE: Rule = Rule {
    name: "unrunnable",
    severity: Severity::Warning,
    doc: "The run needed nothing that the sandbox lacks.

A missing dependency, the network, or more time or memory than the limits give is not the agent's
failure, and no evidence of success either. A program that the worker lacks is an `error`.

- Bad: `ModuleNotFoundError: No module named 'numpy'`, and no `sandbox.setup` installs it.
- Good: `sandbox.setup` installs the project's dependencies.",
};

const INSTALL: &str = "Install the project's dependencies with sandbox.setup.";

/// Why the run says nothing about the work, if every one of its failures has such a cause.
pub fn check(trial: &Trial, failures: &[&TestResult]) -> Asked<Option<Note>> {
    let output = &trial.ran.output;
    let note = |cause: &str, fix: &str| {
        RULE.note(&trial.at, format!("`{}` could not be judged: {cause}.", trial.step.command), fix)
    };
    let limit = match trial.ran.end {
        End::TimeLimit => Some("sandbox.timeout"),
        End::MemoryLimit => Some("sandbox.memory_bytes"),
        End::ProcessLimit => Some("sandbox.processes"),
        _ => None,
    };
    if let Some(limit) = limit.filter(|_| !failures.iter().any(|failure| failure.failed_a_check())) {
        return Ok(Some(note(&format!("it passed {limit}"), &format!("Raise {limit}, or name a lighter command."))));
    }
    if trial.results.is_incomplete && failures.is_empty() {
        return Ok(Some(note(
            "a runner's report is unreadable or too large",
            "Name a command that selects fewer tests.",
        )));
    }
    let missing = re!(
        r"(?m)(?:^|: )([A-Za-z][A-Za-z0-9_.+-]*): (?:command )?not found$|python[0-9.]*: No module named (pytest|coverage|nose2?|tox)|make: ([A-Za-z][A-Za-z0-9_.+-]*): No such file"
    );
    if let Some(program) = missing
        .captures(output)
        .filter(|_| trial.results.tests.is_empty())
        .and_then(|found| found.iter().skip(1).flatten().next())
    {
        let fix = "Install it on the worker, or with sandbox.setup, and send the event again.";
        return Err(Fault::new(
            &fault::WORKER,
            "sandbox",
            format!("`{}` is not installed on the worker", program.as_str()),
            fix,
        )
        .into());
    }
    let mut cause = None;
    let is_terse =
        |failure: &TestResult| failure.message.ends_with("test failed") || failure.message.contains("fetch failed");
    let texts = failures.iter().map(|failure| if is_terse(failure) { output } else { &failure.message });
    for text in texts.chain(failures.is_empty().then_some(output)).take(200) {
        let Some(found) = lack(trial, text)? else { return Ok(None) };
        cause.get_or_insert(found);
    }
    Ok(cause.map(|(cause, fix)| note(&cause, fix)))
}

fn lack(trial: &Trial, text: &str) -> Asked<Option<(String, &'static str)>> {
    let network = re!(
        r"(?i)network is unreachable|name resolution|name or service not known|EAI_AGAIN|ENOTFOUND|ENETUNREACH|could not resolve host|dial (tcp|udp)|socket: operation not permitted|(listen|connect) EPERM|\[Errno 1\] Operation not permitted|os error 1\)|code: 1, kind: PermissionDenied"
    );
    if let Some(found) = network.find(text) {
        let cause = format!("it needs the network or a socket, which the sandbox does not give ({})", found.as_str());
        return Ok(Some((cause, "Mock the service, or allow user namespaces or sandbox.network on the worker.")));
    }
    if let Some(found) = re!(r"no matching package named .*|failed to (download|get|load source).*|.*(missing go\.sum entry|module lookup disabled|cache/download).*|ENOTCACHED|requires go >= \S+|in offline mode").find(text) {
        return Ok(Some((format!("a dependency is not on the worker ({})", excerpt(found.as_str(), 160)), INSTALL)));
    }
    let absent =
        re!(r"No module named '([A-Za-z0-9_]+)'|Cannot find (?:package|module) '([a-z@][^'\s]*)'").captures(text);
    let Some(name) = absent.and_then(|found| found.iter().skip(1).flatten().next()).map(|name| name.as_str()) else {
        return Ok(None);
    };
    let literal = globset::escape(name);
    let own = trial.case.evidence.search(&[format!("**/{literal}.py"), format!("**/{literal}/*.py")], None);
    let declared = trial.case.evidence.search(
        &["**/{requirements*.txt,pyproject.toml,setup.py,setup.cfg,Pipfile,tox.ini,package.json}"],
        Some(r"(?i)dependencies|requires|^[a-z]"),
    );
    let (own, declared) = (own?, declared?);
    // A module of the project's own that cannot be imported, or one that the task had to write, is the work's fault.
    let is_the_works = !own.is_empty()
        && trial.case.evidence.search(&["**/{pyproject.toml,setup.py}"], Some("build-system|setuptools"))?.is_empty()
        || declared.is_empty() && crate::verifiers::words::has_identifier(&trial.work.brief, name);
    Ok((!is_the_works).then(|| (format!("`{name}` is not installed"), INSTALL)))
}
