//! Verifies one event in a child process, where a crash harms no other event.

use crate::broker::Lane;
use crate::engine::{self, Engine, Identity, Job, Outage};
use crate::event::record::to_json;
use crate::event::{Message, Record, Transport};
use std::collections::BTreeMap;
use std::io::{BufRead, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::LazyLock;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

/// The hidden command that runs [`child`].
pub const COMMAND: &str = "verify-isolated";

/// By lane, so that a slow suspect does not hold up a quick one.
static TURNS: LazyLock<BTreeMap<Lane, Semaphore>> =
    LazyLock::new(|| Lane::all().map(|lane| (lane, Semaphore::new(2))).collect());

pub(super) async fn verify(engine: &Engine, lane: Lane, job: Job) -> Result<Record, Outage> {
    let _turn = TURNS[&lane].acquire().await;
    let unstarted = |error: std::io::Error| Outage(format!("cannot start a child process: {error}"));
    let mut command = Command::new("/proc/self/exe");
    // Its own process group, so that Ctrl-C drains the worker without ending the child.
    command
        .arg0("umpired")
        .arg(COMMAND)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(unstarted)?;
    if let Some(mut input) = child.stdin.take() {
        let request = [&to_json(&(&engine.settings, &job.message.transport)), &b"\n"[..], &job.message.body].concat();
        // A child that dies while reading is told by its exit status.
        let _ = input.write_all(&request).await;
    }
    let fix = "Report this event as a bug in umpired, or give the worker more memory.";
    let patience = engine.settings.limits.deadline + std::time::Duration::from_secs(30);
    let Ok(output) = tokio::time::timeout(patience, child.wait_with_output()).await else {
        return Ok(engine.give_up(job, "verifying this event does not end", fix));
    };
    let output = output.map_err(unstarted)?;
    match serde_json::from_slice(&output.stdout) {
        Ok(result) => result,
        Err(_) if output.status.signal() == Some(libc::SIGTERM) => {
            Err(Outage("the child process was told to stop".into()))
        }
        Err(_) => {
            Ok(engine.give_up(job, &format!("verifying this event crashes the process ({})", output.status), fix))
        }
    }
}

/// Reads a line of settings and then the event; prints the record, or the outage.
pub async fn child() -> anyhow::Result<()> {
    // SAFETY: a plain system call. Without it, a worker that is killed would leave this process behind.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let (mut header, mut body) = (String::new(), Vec::new());
    std::io::stdin().lock().read_line(&mut header)?;
    std::io::stdin().read_to_end(&mut body)?;
    let (settings, transport): (engine::Settings, Transport) = serde_json::from_str(&header)?;
    let result = Engine::new(settings).verify(Message { body, transport }, Identity::OfTheWork, None).await;
    Ok(std::io::stdout().write_all(&to_json(&result))?)
}
