//! Runs an agent's commands confined, in a copy of the workspace. docs/sandbox.md states what holds.

mod confine;
mod reports;
pub mod supervise;
mod toolchains;

use super::mask::Mask;
use super::scratch::{Scratch, remove};
use super::workspace::Workspace;
use super::workspace::copy::WorkingCopy;
use super::{Failure, blocking, cache_folder};
use crate::event::record::to_json;
use crate::event::run::{End, Run, Step, StepResult};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use supervise::{Order, Outcome};
use tokio::io::AsyncWriteExt;
use toolchains::Toolchains;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The operator's word that the pod itself is the sandbox, for kernels without Landlock.
    pub pod_is_sandbox: bool,
    pub network: bool,
    pub readable: Vec<PathBuf>,
    /// `NAME=value`, for every command.
    pub env: Vec<String>,
    pub setup: Vec<Setup>,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub silence: Duration,
    pub memory_bytes: u64,
    pub processes: usize,
    pub file_bytes: u64,
    pub output_bytes: u64,
}

/// One of the operator's commands that install a project's dependencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// Only where the workspace has this file.
    pub when: Option<String>,
    pub run: String,
    #[serde(default)]
    pub network: bool,
}

pub struct Sandbox {
    settings: Settings,
    scratch: Option<PathBuf>,
    cache: PathBuf,
    private: Vec<PathBuf>,
    toolchains: OnceLock<Toolchains>,
    namespaces_refused: AtomicBool,
}

/// One task's copy, home folder and build caches.
pub struct Bench {
    copy: Arc<Mutex<WorkingCopy>>,
    go_cache: Option<PathBuf>,
    scratch: Scratch,
}

impl Bench {
    fn folder(&self, name: &str) -> PathBuf {
        self.scratch.path.join(name)
    }

    async fn with_copy<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut WorkingCopy) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let copy = self.copy.clone();
        blocking(move || work(&mut copy.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}

impl Sandbox {
    pub fn new(settings: &super::Settings) -> Self {
        let cache = cache_folder(settings.workspace.cache.as_ref());
        let others_files = settings.workspace.allowed_roots.iter().chain(&settings.workspace.scratch);
        Self {
            settings: settings.sandbox.clone(),
            scratch: settings.workspace.scratch.clone(),
            private: settings.private_files.iter().chain(others_files).chain([&cache]).cloned().collect(),
            cache,
            toolchains: OnceLock::new(),
            namespaces_refused: AtomicBool::new(false),
        }
    }

    pub(super) async fn prepare(&self, workspace: Arc<Workspace>, mask: &Mask) -> Result<Bench, Failure> {
        let has = |path: &str| workspace.tree.root.join(path).exists();
        let setups: Vec<&Setup> =
            self.settings.setup.iter().filter(|setup| setup.when.as_deref().is_none_or(has)).collect();
        let (parent, cache, source) = (self.scratch.clone(), self.cache.clone(), workspace.clone());
        let downloads = self.settings.network || setups.iter().any(|setup| setup.network);
        let bench = blocking(move || {
            let scratch = Scratch::new(parent.as_ref())?;
            reports::install_hooks(&scratch.path.join("hooks"))?;
            toolchains::furnish_home(&scratch.path.join("own/home"), downloads)?;
            std::fs::create_dir_all(scratch.path.join("own/tmp"))?;
            let has_go = source.tree.files()?.any(|path| path.ends_with("go.mod"));
            let go_cache = if has_go { toolchains::warm_go_cache(&cache) } else { None };
            Ok(Bench {
                copy: Arc::new(Mutex::new(WorkingCopy::new(source, scratch.path.join("work")))),
                go_cache,
                scratch,
            })
        })
        .await?;
        if !setups.is_empty() {
            bench.with_copy(|copy| copy.prepare(&Run::default())).await?;
            for setup in setups {
                let step = Step { command: setup.run.clone(), folder: String::new() };
                let result = self.step(&bench, &step, self.settings.timeout, Some(setup), mask).await?;
                if result.end != End::Exit(0) {
                    let tail =
                        &result.output[result.output.ceil_char_boundary(result.output.len().saturating_sub(600))..];
                    let cause =
                        format!("`{}` ended with {:?}: {}", mask.text(setup.run.clone()), result.end, tail.trim());
                    return Err(Failure::of_worker(
                        "sandbox.setup",
                        cause,
                        "Mend the setup command or the project's dependency list.",
                    ));
                }
            }
            bench.with_copy(WorkingCopy::keep_additions).await?;
        }
        Ok(bench)
    }

    pub(super) async fn run(&self, bench: &Bench, run: &Run, mask: &Mask) -> Result<Vec<StepResult>, Failure> {
        let (patched, temporary) = (run.clone(), bench.folder("own/tmp"));
        bench
            .with_copy(move |copy| {
                remove(&temporary).and_then(|()| std::fs::create_dir(&temporary))?;
                copy.prepare(&patched)
            })
            .await?;
        let timeout = run
            .seconds
            .map_or(self.settings.timeout, |seconds| Duration::from_secs(seconds).min(self.settings.timeout));
        let mut results = Vec::new();
        for step in &run.steps {
            let mut result = self.step(bench, step, timeout, None, mask).await?;
            if run.repeat_failures && matches!(result.end, End::Exit(1..=125)) {
                result.again = Some(Box::new(self.step(bench, step, timeout, None, mask).await?));
            }
            results.push(result);
        }
        Ok(results)
    }

    async fn step(
        &self,
        bench: &Bench,
        step: &Step,
        timeout: Duration,
        setup: Option<&Setup>,
        mask: &Mask,
    ) -> Result<StepResult, Failure> {
        let (work, own, hooks, reports) =
            (bench.folder("work"), bench.folder("own"), bench.folder("hooks"), bench.folder("reports"));
        remove(&reports).and_then(|()| std::fs::create_dir(&reports))?;
        let toolchains = self.toolchains.get_or_init(|| Toolchains::find(&self.settings.readable, &self.private));
        let network = self.settings.network || setup.is_some_and(|setup| setup.network);
        let mut environment = toolchains.environment(&own, &work, &hooks, network);
        environment.extend(reports::environment(&hooks, &reports, &work, bench.go_cache.as_deref()));
        environment.extend(
            self.settings
                .env
                .iter()
                .filter_map(|entry| entry.split_once('='))
                .map(|(name, value)| (name.into(), value.into())),
        );
        let mut order = Order {
            command: step.command.clone(),
            folder: work.join(&step.folder),
            environment,
            readable: toolchains.readable.iter().cloned().chain([hooks]).chain(bench.go_cache.clone()).collect(),
            writable: vec![work.clone(), own.clone(), reports.clone()],
            temporary: own.join("tmp"),
            reports: reports.clone(),
            namespaces: !self.namespaces_refused.load(Ordering::Relaxed),
            // An installer may well be silent for long.
            limits: Settings {
                timeout,
                network,
                silence: if setup.is_some() { timeout } else { self.settings.silence },
                setup: vec![],
                ..self.settings.clone()
            },
            worker: std::process::id(),
        };
        let started = std::time::SystemTime::now();
        let (end, millis, output) = loop {
            match supervised(&order).await? {
                Outcome::Ended { end, millis, output } => break (end, millis, output),
                Outcome::NamespacesRefused if order.namespaces => order.namespaces = false,
                Outcome::NamespacesRefused => return Err(Failure::Outage("the sandbox did not start".into())),
                Outcome::Unavailable(cause) => {
                    let fix = "Use Linux 6.2 or later with Landlock on, or set sandbox.pod_is_sandbox where the pod itself confines the run.";
                    return Err(Failure::of_worker("sandbox", cause, fix));
                }
            }
            self.namespaces_refused.store(true, Ordering::Relaxed);
        };
        // A full disk fails honest tests, and an agent could print the words alone.
        if output.contains("No space left on device") && std::fs::write(own.join("room"), vec![0; 1 << 20]).is_err() {
            return Err(Failure::Outage("the disk for workspaces is full".into()));
        }
        let found = bench.with_copy(move |copy| reports::collect(&reports, copy, started)).await?;
        // Without the task's folder name, the same output is the same evidence.
        let tidy = |text: String| mask.text(text.replace(&format!("{}/", work.display()), ""));
        let reports = found
            .into_iter()
            .map(|report| crate::event::run::RunnerReport { text: tidy(report.text), ..report })
            .collect();
        Ok(StepResult { end, millis, output: tidy(output), reports, again: None })
    }
}

/// The supervisor ends the run when its input closes: when this future is dropped, or the worker dies.
async fn supervised(order: &Order) -> Result<Outcome, Failure> {
    let mut command = tokio::process::Command::new("/proc/self/exe");
    command
        .arg0("umpired")
        .arg(supervise::COMMAND)
        .env_clear()
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut supervisor = command.spawn()?;
    let mut lifeline = supervisor.stdin.take().ok_or_else(|| Failure::Outage("the sandbox has no input".into()))?;
    lifeline.write_all(&[to_json(order), b"\n".to_vec()].concat()).await?;
    let output = supervisor.wait_with_output().await?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| Failure::Outage(format!("the sandbox's supervisor ended with {}", output.status)))
}
