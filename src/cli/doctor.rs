//! `umpired doctor`: tries each dependency as a worker would use it.

use super::print::{DIM, ERROR, GOOD, plain};
use super::status::Status;
use crate::broker::{self, Lane};
use crate::config::Config;
use crate::event::Transport;
use crate::event::evidence::{Observation, Probe};
use crate::event::question::Question;
use crate::event::run::{End, Run, Step};
use crate::gather::{Failure, Gatherer};
use crate::store::Store;
use std::io::Write;
use std::sync::Arc;

const TOOLS: &str = "for tool in git python3 pytest node npm cargo go java make; do command -v $tool >/dev/null && echo $tool; done; true";

type Diagnosis = Result<String, String>;

pub async fn run(config: Config) -> anyhow::Result<Status> {
    let (gatherer, mut status) = (Gatherer::new(&config.engine.gather), Status::Passed);
    let mut report = |part: &str, diagnosis: Diagnosis| {
        let (style, word) = if diagnosis.is_ok() { (GOOD, "ok") } else { (ERROR, "broken") };
        if diagnosis.is_err() {
            status = Status::Failed;
        }
        let text = plain(&diagnosis.unwrap_or_else(|cause| cause)).replace('\n', "\n                ");
        writeln!(anstream::stdout(), "{style}{word:<6}{style:#} {DIM}{part:<8}{DIM:#} {text}")
    };
    let fix = "fix: start RabbitMQ, or set UMPIRED_BROKER__URL. `verify` and `serve` work without it.";
    report("broker", check_broker(&config).await.map_err(|error| format!("{error}\n{fix}")))?;
    report("store", check_store(&config).await)?;
    report("sandbox", check_sandbox(&gatherer, config.engine.gather.sandbox.pod_is_sandbox).await)?;
    report("model", check_model(&gatherer, &config).await)?;
    report("judge", check_judge(&gatherer, &config).await)?;
    Ok(status)
}

async fn check_broker(config: &Config) -> Result<String, broker::Error> {
    let settings = &config.broker;
    let connection = settings.connect("doctor").await?;
    settings.declare(&connection, config.engine.retry.delay).await?;
    let (channel, mut text) = (connection.create_channel().await?, "the topology is declared".to_owned());
    for lane in Lane::all() {
        let depth = settings.depth(&channel, settings.queue(lane)).await?;
        text += &format!("\n{lane:<10} {} waiting, {} workers", depth.waiting, depth.consumers);
    }
    let dead = settings.depth(&channel, settings.name("dead")).await?.waiting;
    broker::close(&connection).await;
    Ok(if dead > 0 { format!("{text}\n{dead} dead; see `umpired dead list`") } else { text })
}

async fn check_store(config: &Config) -> Diagnosis {
    let opened = Store::open(&config.store).await;
    opened.map_err(|error| format!("{error}\nfix: start the database, or set UMPIRED_STORE__URL."))?.close().await;
    let file = config.store.file().ok().flatten();
    Ok(file.map_or("PostgreSQL, with the current schema".into(), |file| format!("SQLite, in {}", file.display())))
}

async fn observe(gatherer: &Arc<Gatherer>, probe: Probe, fix: &str) -> Result<Option<Observation>, String> {
    let observed = async {
        let workspace = serde_json::json!({"files": {"README": ""}});
        gatherer.open(Some(workspace), &Transport::default()).await?.gather(vec![probe]).await
    };
    match observed.await {
        Ok(mut found) => Ok(found.pop().map(|(_, observation)| observation)),
        Err(Failure::Outage(cause)) => Err(format!("{cause}\nfix: {fix}")),
        Err(Failure::Fault(fault)) => Err(format!("{}\nfix: {}", fault.0.message, fault.0.fix)),
    }
}

async fn check_sandbox(gatherer: &Arc<Gatherer>, pod_is_sandbox: bool) -> Diagnosis {
    let run = Run { steps: vec![Step { command: TOOLS.into(), folder: String::new() }], ..Run::default() };
    let fix = "give workspace.scratch a folder with room, which this user can write.";
    match observe(gatherer, Probe::Run(run), fix).await? {
        Some(Observation::Steps(steps)) if steps.iter().all(|step| step.end == End::Exit(0)) => {
            let tools: Vec<&str> = steps.iter().flat_map(|step| step.output.lines()).collect();
            let by = if pod_is_sandbox { "left to the pod" } else { "confined by Landlock and seccomp" };
            Ok(format!("{by}; tests can use: {}", tools.join(", ")))
        }
        other => Err(format!("a trial command failed: {other:?}\nfix: add the shell's folders to sandbox.readable.")),
    }
}

async fn check_model(gatherer: &Arc<Gatherer>, config: &Config) -> Diagnosis {
    let settings = &config.engine.gather.entailment;
    if !settings.enabled {
        return Ok("off: paraphrases will be `unsure`".into());
    }
    for (key, premise, hypothesis) in [
        ("entailment.model", "The ferry left at noon.", "The ferry has departed."),
        ("entailment.multilingual_model", "渡轮已于中午开出。", "渡轮已经出发了。"),
    ] {
        let probe = Probe::Entail { premise: premise.into(), hypothesis: hypothesis.into() };
        let fix = format!("let this machine reach the model hub, or set {key} to a folder.");
        if !matches!(observe(gatherer, probe, &fix).await?, Some(Observation::Entailment(it)) if it.entails > it.contradicts)
        {
            return Err(format!("it misreads a plain sentence\nfix: set {key} to a DeBERTa-v3 NLI checkpoint."));
        }
    }
    Ok(format!("{} and {}", settings.model, settings.multilingual_model))
}

async fn check_judge(gatherer: &Arc<Gatherer>, config: &Config) -> Diagnosis {
    let Some(model) = &config.engine.gather.judge.model else {
        return Ok("none configured, and none is needed".into());
    };
    let (about, claim, material) = ("a timetable".into(), "The ferry leaves at noon.".into(), "Ferry: 12:00".into());
    let fix = "check judge.url, judge.api, judge.model and judge.key.";
    match observe(gatherer, Probe::Judge(Question { about, claim, material }), fix).await? {
        Some(Observation::Replies(replies)) if !replies.replies.is_empty() => Ok(format!("{model} answers")),
        other => Err(format!("{model} gave no reply: {other:?}\nfix: {fix}")),
    }
}
