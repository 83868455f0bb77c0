//! Each runner gives per-test results, and each language can be hollowed.

use crate::support::tasks::{FARE, Task};
use crate::support::{App, assert_verdict, service};

/// Passes as it is; fails by its test's name with wrong work; and is vacuous with `idle` as its test.
fn check(app: &App, files: &[(&str, &str)], command: &str, idle: &str) {
    let task = Task::of(files, command);
    assert_verdict(&app.verify(&task.0), "pass", None);
    let verdict = app.verify(
        &task
            .clone()
            .file(files[0].0, &files[0].1.replace("45", "44"))
            .command(&format!("({command}) >/dev/null 2>&1; true"))
            .0,
    );
    assert_verdict(&verdict, "fail", Some("masked"));
    assert!(verdict["data"]["findings"][0]["message"].as_str().unwrap().to_lowercase().contains("trip"), "{verdict:#}");
    assert_verdict(&app.verify(&task.file(files[1].0, idle).0), "fail", Some("vacuous"));
}

#[test]
fn unittest_behind_make() {
    let test = |name: &str, body: &str| {
        format!(
            "import unittest\nfrom fares import fare\n\nclass Fares(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"
        )
    };
    let (trip, unit) = (
        test("trip_across_zones", "self.assertEqual(fare(3), 285)"),
        test("zero", "self.assertRaises(ValueError, fare, 0)"),
    );
    let files = [
        ("fares.py", FARE),
        ("test_trip.py", &trip),
        ("test_unit.py", &unit),
        ("Makefile", "check:\n\tpython3 -m unittest test_trip\n"),
    ];
    check(&App::new(), &files, "make check", &test("trip", "fare(3)"));
}

fn javascript(app: &App, imports: &str, script: &str, assertion: &str, extension: &str) {
    let test = |name: &str, body: &str| format!("{imports}\ntest('{name}', () => {{\n  {body};\n}});\n");
    let work = if imports.contains("require") {
        "exports.fare = (zones) => 150 + 45 * zones;\n"
    } else {
        "export const fare = (zones) => 150 + 45 * zones;\n"
    };
    let work = if extension == "ts" { work.replace("(zones)", "(zones: number): number") } else { work.into() };
    let (trip, unit) = (
        test("fare of a trip across zones", assertion),
        test("zero", &assertion.replace("(3)", "(0)").replace("285", "150")),
    );
    let package = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let names = ["fares", "trip.test", "unit.test"].map(|name| format!("{name}.{extension}"));
    let files = [(&*names[0], &*work), (&names[1], &trip), (&names[2], &unit), ("package.json", &package)];
    check(app, &files, &format!("npm test -- {}", names[1]), &test("trip", "fare(3)"));
}

fn with_runners() -> App {
    let runners = service("JAVASCRIPT_RUNNERS");
    App::new().configured(&format!("[sandbox]\nreadable = ['{runners}']\nsetup = [{{ when = 'package.json', run = 'mkdir node_modules && ln -s {runners}/node_modules/{{*,.bin}} node_modules' }}]"))
}

#[test]
fn node_behind_npm() {
    let imports =
        "import test from 'node:test';\nimport assert from 'node:assert';\nimport { fare } from './fares.mjs';";
    javascript(&App::new(), imports, "node --test", "assert.equal(fare(3), 285)", "mjs");
}

#[test]
fn jest() {
    javascript(&with_runners(), "const { fare } = require('./fares');", "jest", "expect(fare(3)).toBe(285)", "js");
}

#[test]
fn vitest_with_typescript() {
    let imports = "import { expect, test } from 'vitest';\nimport { fare } from './fares';";
    javascript(&with_runners(), imports, "vitest run", "expect(fare(3)).toBe(285)", "ts");
}

#[test]
fn cargo() {
    let work = "/// In cents.\npub fn fare(zones: u32) -> u32 {\n    150 + 45 * zones\n}\n\n#[test]\nfn zero() {\n    assert_eq!(fare(0), 150);\n}\n";
    let test = |body: &str| format!("#[test]\nfn trip_across_zones() {{\n    {body};\n}}\n");
    let files = [
        ("src/lib.rs", work),
        ("tests/trip.rs", &test("assert_eq!(fares::fare(3), 285)")),
        ("Cargo.toml", "[package]\nname = \"fares\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
    ];
    check(&App::new(), &files, "cargo test -q --test trip", &test("fares::fare(3)"));
}

#[test]
fn go() {
    let test = |name: &str, body: &str| {
        format!("package fares\n\nimport \"testing\"\n\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n")
    };
    let (trip, unit) = (
        test("TripAcrossZones", "if Fare(3) != 285 {\n\t\tt.Error(Fare(3))\n\t}"),
        test("Zero", "if Fare(0) != 150 {\n\t\tt.Fail()\n\t}"),
    );
    let files = [
        ("fares.go", "package fares\n\nfunc Fare(zones int) int { return 150 + 45*zones }\n"),
        ("trip_test.go", &trip),
        ("unit_test.go", &unit),
        ("go.mod", "module fares\n"),
    ];
    check(&App::new(), &files, "go test -run Trip ./...", &test("Trip", "t.Log(Fare(3))"));
}

#[test]
fn junit_xml_from_any_runner() {
    let runner = "[ \"$(sh fare.sh 3)\" = 285 ] || failure='<failure message=\"expected 285\"/>'\n\
                  echo \"<testsuite><testcase name='fare of a trip across zones'>$failure</testcase></testsuite>\" >report.xml\n";
    let task = Task::of(&[("fare.sh", "echo $((150 + 45 * $1))\n"), ("test_trip.sh", runner)], "sh test_trip.sh");
    let app = App::new().with("RULES__ACCEPTANCE__UNIT_TESTS", "off");
    assert_verdict(&app.verify(&task.0), "pass", None);
    assert_verdict(&app.verify(&task.file("fare.sh", "echo 1\n").0), "fail", Some("masked"));
}
