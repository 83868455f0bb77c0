//! The docs and examples are true. `UPDATE_DOCS=1 tests/run docs::` rewrites the generated files.

use crate::support::bus::Bus;
use crate::support::{App, Process, finish, project};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

fn pages() -> Vec<std::path::PathBuf> {
    let manual = std::fs::read_dir(project("docs")).unwrap().flatten().map(|entry| entry.path());
    manual.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([project("README.md")]).collect()
}

#[test]
fn generated_files_are_current() {
    let schemas = umpired::web::documents::all().into_iter();
    let schemas = schemas.map(|(name, document)| (format!("docs/schemas/{name}"), format!("{document:#}\n")));
    for (path, text) in schemas.chain([("docs/rules.md".into(), umpired::cli::rules::markdown())]) {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(project(&path), &text).unwrap();
        }
        assert!(std::fs::read_to_string(project(&path)).unwrap() == text, "{path} is stale");
    }
}

#[test]
fn real_verdicts_fit_their_schemas() {
    let documents = umpired::web::documents::all();
    let check = |name: &str, value: &Value| {
        jsonschema::validate(&documents.iter().find(|it| it.0 == name).unwrap().1, value).unwrap()
    };
    for verdict in App::new().run(&["verify", "--json", project("examples").to_str().unwrap()]).lines() {
        check("verdict-event.json", &verdict);
        check(&format!("{}-report.json", verdict["data"]["verifier"].as_str().unwrap()), &verdict["data"]["report"]);
    }
}

#[test]
fn links_lead_somewhere_and_settings_load() {
    let (link, toml) =
        (regex::Regex::new(r"\]\(([^):#]+)[#)]").unwrap(), regex::Regex::new("(?s)```toml\n(.*?)```").unwrap());
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name(&found[1]).exists(), "{page:?} links to {}", &found[1]);
        }
        for found in toml.captures_iter(&text) {
            assert_eq!(App::new().configured(&found[1]).run(&["rules"]).err, "", "{page:?}");
        }
    }
}

/// In a `console` block, each `$` line is run, and the lines after it must be in what it prints.
#[tokio::test]
async fn commands_print_what_the_docs_say() {
    let block = regex::Regex::new("(?s)```console(\n.*?)```").unwrap();
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_umpired")).parent().unwrap();
    for page in pages() {
        let (app, text) = (App::new(), std::fs::read_to_string(&page).unwrap());
        std::os::unix::fs::symlink(project("examples"), app.path("examples")).unwrap();
        let _worker =
            if text.contains("$ umpired submit") { Some((Bus::new(&app).await, app.spawn(&["worker"]))) } else { None };
        for step in block.captures_iter(&text).flat_map(|found| found.get(1).unwrap().as_str().split("\n$ ").skip(1)) {
            let mut lines = step.lines();
            let mut shell = Command::new("sh");
            shell.args(["-c", lines.next().unwrap()]).envs(&app.variables).current_dir(app.folder.path());
            shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
            let ran = finish(shell, b"");
            let is_printed = |line: &str| line.split('…').all(|part| ran.out.contains(part.trim()));
            assert!(matches!(ran.status, 0 | 1 | 3) && lines.all(is_printed), "{page:?}: {step}\n{ran:?}");
        }
    }
}

#[tokio::test]
async fn the_python_examples_run() {
    let app = App::new();
    let (_bus, _worker) = (Bus::new(&app).await, app.spawn(&["worker"]));
    let python = |arguments: &[&str]| {
        let mut command = Command::new("python3");
        command.arg("-B").args(arguments).envs(&app.variables).current_dir(project("examples"));
        command
    };
    let mut router = Process(python(&["router.py"]).stdout(Stdio::piped()).spawn().unwrap());
    let mut routed = BufReader::new(router.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(routed.next().unwrap(), "listening");
    assert_eq!(finish(python(&["producer.py", "contract.json"]), b"").status, 0);
    assert_eq!(routed.next().unwrap(), "invoice-1: pass, so start the next task");
    let looped = finish(python(&["agent_loop.py"]), b"");
    assert!(looped.out.starts_with("attempt 1: fail") && looped.out.ends_with("attempt 2: pass\n"), "{looped:?}");
}
