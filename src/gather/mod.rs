//! Answers probes: reads workspaces, runs commands, asks models. It decides nothing.

pub mod entailment;
pub mod judge;
mod mask;
pub mod sandbox;
mod scratch;
pub mod workspace;

use crate::event::evidence::{Observation, Probe};
use crate::event::fault::{self, Fault};
use crate::event::{Digest, Transport};
use crate::telemetry::Trace;
use futures_util::future::try_join_all;
use judge::Judge;
use mask::Mask;
use sandbox::{Bench, Sandbox};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;
use workspace::Workspace;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub workspace: workspace::Settings,
    pub sandbox: sandbox::Settings,
    pub judge: judge::Settings,
    pub entailment: entailment::Settings,
    /// The worker's own passwords and keys, to be masked wherever they turn up.
    pub secrets: Vec<String>,
    /// The worker's own files, which no sandboxed command may read.
    pub private_files: Vec<PathBuf>,
}

#[derive(Debug)]
pub enum Failure {
    /// It may work later.
    Outage(String),
    Fault(Fault),
}

impl Failure {
    fn of_worker(at: &str, cause: impl AsRef<str>, fix: &str) -> Self {
        Self::Fault(Fault::new(&fault::WORKER, at, cause, fix))
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A full disk or a lack of processes says nothing about the work.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Outage(format!("the worker's disk or system failed: {error}"))
    }
}

pub struct Gatherer {
    workspaces: workspace::Settings,
    sandbox: Sandbox,
    judge: Option<Judge>,
    pub entailer: entailment::Entailer,
    pub mask: Mask,
}

/// One task's gathering. Its folders go when it does.
pub struct Session {
    gatherer: Arc<Gatherer>,
    pub workspace: Option<Arc<Workspace>>,
    bench: Option<Bench>,
    judge_calls: usize,
    /// A user is waiting, so a judge's outage leaves its point undecided instead of delaying the verdict.
    pub hurried: bool,
    pub trace: Trace,
}

impl Gatherer {
    pub fn new(settings: &Settings) -> Arc<Self> {
        Arc::new(Self {
            workspaces: settings.workspace.clone(),
            sandbox: Sandbox::new(settings),
            judge: Judge::new(&settings.judge),
            entailer: entailment::Entailer::new(&settings.entailment),
            mask: Mask::new(&settings.secrets),
        })
    }

    pub async fn open(self: &Arc<Self>, workspace: Option<Value>, transport: &Transport) -> Result<Session, Failure> {
        let (gatherer, local) = (self.clone(), transport.local_folder.clone());
        let open = move |spec| blocking(move || Workspace::open(&spec, local.as_deref(), &gatherer.workspaces));
        let workspace = match workspace {
            Some(spec) => Some(Arc::new(open(spec).await?)),
            None => None,
        };
        Ok(Session {
            gatherer: self.clone(),
            workspace,
            bench: None,
            judge_calls: 0,
            hurried: false,
            trace: Trace::default(),
        })
    }
}

impl Session {
    fn workspace(&self) -> Result<Arc<Workspace>, Failure> {
        self.workspace.clone().ok_or_else(|| Fault::malformed("workspace", "missing: this task needs its files").into())
    }

    /// The digest of all that the workspace holds.
    pub async fn digest(&self) -> Result<Digest, Failure> {
        let workspace = self.workspace()?;
        blocking(move || workspace.tree.digest()).await
    }

    /// A verdict on a folder that changed under it would be about neither version.
    pub async fn check_unchanged(&self) -> Result<(), Failure> {
        let Some(workspace) = self.workspace.clone().filter(|it| it.is_folder() && self.bench.is_some()) else {
            return Ok(());
        };
        match blocking(move || workspace.tree.is_as_listed()).await? {
            true => Ok(()),
            false => Err(Failure::Outage("the workspace folder changed while it was being verified".into())),
        }
    }

    pub async fn gather(&mut self, probes: Vec<Probe>) -> Result<Vec<(Probe, Observation)>, Failure> {
        let (mut reads, mut runs, mut questions, mut pairs) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for probe in probes {
            match probe {
                Probe::Run(run) => runs.push(run),
                Probe::Judge(question) => questions.push(question),
                Probe::Entail { premise, hypothesis } => pairs.push((premise, hypothesis)),
                other => reads.push(other),
            }
        }
        let mut found = Vec::new();
        if !reads.is_empty() {
            let _span = self.trace.child("probe files").with("umpired.probes", reads.len() as i64);
            let (gatherer, workspace) = (self.gatherer.clone(), self.workspace()?);
            let read =
                move |probe| Ok(workspace.observe(&probe, &gatherer.mask)?.map(|observation| (probe, observation)));
            found.extend(
                blocking(move || reads.into_iter().map(read).collect::<Result<Vec<_>, Failure>>())
                    .await?
                    .into_iter()
                    .flatten(),
            );
        }
        let entailing = (!pairs.is_empty())
            .then(|| self.trace.child("probe entailment").with("umpired.probes", pairs.len() as i64));
        let scores = self.gatherer.entailer.score(&pairs).await?.into_iter().map(Observation::Entailment);
        drop(entailing);
        found.extend(pairs.into_iter().map(|(premise, hypothesis)| Probe::Entail { premise, hypothesis }).zip(scores));
        // One at a time: contention between a task's own runs would look like a hang.
        for run in runs {
            let _span = self.trace.child("probe run");
            let gatherer = self.gatherer.clone();
            let bench = match self.bench.take() {
                Some(bench) => bench,
                None => gatherer.sandbox.prepare(self.workspace()?, &gatherer.mask).await?,
            };
            let steps = gatherer.sandbox.run(self.bench.insert(bench), &run, &gatherer.mask).await?;
            found.push((Probe::Run(run), Observation::Steps(steps)));
        }
        let asking = questions.into_iter().zip(self.judge_calls..).map(async |(question, earlier_calls)| {
            let _span = self.trace.child("probe judge");
            let replies = match &self.gatherer.judge {
                Some(judge) => judge.ask(&question, earlier_calls, self.hurried, &self.gatherer.mask).await?,
                None => judge::absent("no judge is configured"),
            };
            Ok::<_, Failure>((Probe::Judge(question), Observation::Replies(replies)))
        });
        let answers = try_join_all(asking.collect::<Vec<_>>()).await?;
        self.judge_calls += answers.len();
        found.extend(answers);
        Ok(found)
    }

    /// Deleting a large copy takes a while, so it happens off the async threads.
    pub async fn close(self) {
        let _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Failure> + Send + 'static) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::Outage(error.to_string()))?
}

/// Where git repositories, build caches and the like are kept between tasks.
fn cache_folder(configured: Option<&PathBuf>) -> PathBuf {
    let users = || directories::BaseDirs::new().map(|dirs| dirs.cache_dir().join("umpired"));
    configured.cloned().or_else(users).unwrap_or_else(|| "/var/cache/umpired".into())
}

/// Held until it is dropped, across threads and processes.
fn lock(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    use std::os::unix::fs::DirBuilderExt;
    if let Some(folder) = path.parent() {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let file = std::fs::File::create(path)?;
    file.lock().map(|()| file)
}
