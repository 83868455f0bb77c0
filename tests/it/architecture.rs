//! The invariants of docs/architecture.md.

use crate::support::project;
use regex::Regex;

fn sources(folder: &str) -> Vec<(String, String)> {
    let files = walkdir::WalkDir::new(project(folder))
        .into_iter()
        .flatten()
        .filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
    files.map(|it| (it.path().display().to_string(), std::fs::read_to_string(it.path()).unwrap())).collect()
}

#[test]
fn verifiers_do_no_io_and_read_no_clock() {
    let impure = Regex::new(
        r"std::(fs|process|net|env|io|thread)|tokio::|async fn|(Utc|Instant|SystemTime)::now|sqlx|lapin|reqwest",
    )
    .unwrap();
    for (path, text) in [sources("src/verifiers"), sources("src/event")].concat() {
        assert_eq!(impure.find(&text).map(|found| found.as_str()), None, "{path}");
    }
}

#[test]
fn imports_point_one_way() {
    let layers: [&[&str]; 9] = [
        &["cli"],
        &["config"],
        &["web", "worker"],
        &["audit"],
        &["broker", "engine"],
        &["verifiers", "gather", "store"],
        &["telemetry"],
        &["event"],
        &["pattern"],
    ];
    let imports = Regex::new(r"crate::(\w+|\{[^;]*\})").unwrap();
    for (depth, module) in
        layers.iter().enumerate().flat_map(|(depth, layer)| layer.iter().map(move |module| (depth, module)))
    {
        let forbidden: Vec<&&str> =
            layers[..=depth].iter().copied().flatten().filter(|other| *other != module).collect();
        for (path, text) in [sources(&format!("src/{module}")), sources(&format!("src/{module}.rs"))].concat() {
            for name in imports
                .captures_iter(&text)
                .flat_map(|found| found[1].split(['{', '}', ',', ' ']).map(str::to_owned).collect::<Vec<_>>())
            {
                assert!(!forbidden.contains(&&&*name), "{path} imports {name}");
            }
        }
    }
}

/// Patterns compile on first use, so a wrong one on a rare path would otherwise wait for a user.
#[test]
fn every_pattern_in_the_source_compiles() {
    let literal = r##"r#"(?s:(.*?))"#|r"([^"]*)"|"((?:[^"\\]|\\.)*)""##;
    let (uses, literals) = (
        Regex::new(&format!(r"\bre!\(\s*(?:concat!\()?(?:\s*(?:{literal}),?)+")).unwrap(),
        Regex::new(literal).unwrap(),
    );
    let mut count = 0;
    for (path, text) in sources("src") {
        for found in uses.find_iter(&text) {
            let pattern: String = literals
                .captures_iter(&found.as_str()[4..])
                .map(|it| it.iter().skip(1).flatten().next().unwrap().as_str().to_owned())
                .collect();
            assert!(Regex::new(&pattern).is_ok(), "{path}: {:?}", Regex::new(&pattern));
            count += 1;
        }
    }
    assert!(count > 100);
}
