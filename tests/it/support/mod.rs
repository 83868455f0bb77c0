//! One test app: its own folder, schema and broker prefix.

pub mod bus;
pub mod engine;
pub mod http;
pub mod proxy;
pub mod site;
pub mod tasks;

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const GOOD: &str = "How many days did Ines VALDORA work in May 2026?";

pub fn service(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run the tests with tests/run"))
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |given| given.parse().unwrap());
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2027);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub fn event(verifier: &str, id: &str, data: Value) -> Value {
    json!({"specversion": "1.0", "id": id, "source": "/test", "type": format!("task.completed.{verifier}"), "data": data})
}

pub fn question(id: &str, prompt: &str) -> Value {
    event("dispatch", id, json!({"calls": [["query", prompt]]}))
}

/// The rules of a verdict's findings that are more than information.
pub fn rules(verdict: &Value) -> Vec<&str> {
    let findings = verdict["data"]["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "info");
    let mut rules: Vec<&str> = findings.map(|it| it["rule"].as_str().unwrap().split('/').nth(1).unwrap()).collect();
    rules.dedup();
    rules
}

#[track_caller]
pub fn assert_verdict(verdict: &Value, outcome: &str, rule: Option<&str>) {
    let has_rule = rule.is_none_or(|rule| rules(verdict).contains(&rule));
    assert!(verdict["data"]["outcome"] == outcome && has_rule, "expected {outcome} {rule:?}, got {verdict:#}");
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < Duration::from_secs(90), "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub struct App {
    pub name: String,
    pub folder: tempfile::TempDir,
    pub variables: BTreeMap<String, String>,
    pub config: String,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, signal: i32) {
        // SAFETY: a plain system call, on a child that has not been reaped.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }

    pub async fn terminate(mut self) -> Option<i32> {
        self.signal(libc::SIGTERM);
        eventually("the process ends", async || self.0.try_wait().unwrap().is_some()).await;
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl App {
    /// With SQLite.
    pub fn new() -> Self {
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        let app = Self {
            folder: tempfile::tempdir().unwrap(),
            name: name.clone(),
            variables: BTreeMap::new(),
            config: String::new(),
        };
        let store = format!("sqlite://{}", app.path("records.db").display());
        app.with("STORE__URL", &store).with("BROKER__PREFIX", &name).with("LOG__LEVEL", "error")
    }

    pub async fn on_postgres() -> Self {
        let app = Self::new();
        let url = format!("{}&options=-c%20search_path%3D{}", service("UMPIRED_STORE__URL"), app.name);
        let app = app.with("STORE__URL", &url);
        app.sql(&format!("CREATE SCHEMA {}", app.name)).await;
        app
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.variables.insert(format!("UMPIRED_{key}"), value.into());
        self
    }

    pub fn configured(mut self, toml: &str) -> Self {
        self.config += toml;
        self.write("umpired.toml", &self.config);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn store_url(&self) -> String {
        self.variables["UMPIRED_STORE__URL"].clone()
    }

    pub async fn sql(&self, statements: &str) {
        sqlx::any::install_default_drivers();
        let pool = sqlx::AnyPool::connect(&self.store_url()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statements.to_owned())).execute(&pool).await.unwrap();
        pool.close().await;
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_umpired"));
        if !self.config.is_empty() && !args.contains(&"--config") {
            command.arg("--config").arg(self.path("umpired.toml"));
        }
        command.args(args).envs(&self.variables).current_dir(self.folder.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, b"")
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Ran {
        finish(self.command(args), input)
    }

    pub fn verify(&self, event: &Value) -> Value {
        self.feed(&["verify", "--json", "-"], event.to_string().as_bytes()).json()
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process(self.command(args).stdin(Stdio::null()).spawn().unwrap())
    }

    pub fn records(&self) -> Vec<Value> {
        self.run(&["records", "list", "--json", "--limit", "0"]).lines()
    }
}

pub fn finish(mut command: Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}
