//! The process between the worker and a command. It stays outside the confinement, enforces the
//! limits that the kernel cannot, and outlives every descendant.

use super::{Settings, confine};
use crate::event::record::to_json;
use crate::event::run::End;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// The hidden first argument that runs [`main`].
pub const COMMAND: &str = "supervise-run";

/// This much of the start and of the end of the output is kept.
const KEPT_BYTES: usize = 32 * 1024;
const CENSUS_EVERY: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub command: String,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub temporary: PathBuf,
    pub reports: PathBuf,
    pub namespaces: bool,
    pub limits: Settings,
    pub worker: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    Ended { end: End, millis: u64, output: String },
    NamespacesRefused,
    Unavailable(String),
}

/// Must run before any thread starts: namespaces and the work between fork and exec need that.
pub fn main() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let outcome = supervise(serde_json::from_str(&line)?)?;
    io::stdout().write_all(&to_json(&outcome))
}

fn supervise(mut order: Order) -> io::Result<Outcome> {
    let proc = std::fs::File::open("/proc")?;
    if order.namespaces && confine::enter_namespaces(&mut order).is_err() {
        return Ok(Outcome::NamespacesRefused);
    }
    let mut confinement = match confine::Confinement::new(&order, proc) {
        Ok(confinement) => confinement,
        Err(cause) => return Ok(Outcome::Unavailable(cause)),
    };
    let (output, input) = io::pipe()?;
    let mut shell = Command::new(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" });
    shell.arg("-c").arg(&order.command).current_dir(&order.folder).env_clear().envs(&order.environment);
    shell.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input);
    // SAFETY: this process has one thread, so the child may do anything before exec. As a subreaper
    // it adopts orphans, so that a daemon cannot slip away from the census.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        shell.pre_exec(move || confinement.apply());
    }
    let started = Instant::now();
    let mut child = match shell.spawn() {
        Ok(child) => child,
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::ENOMEM)) => return Err(error),
        Err(error) => return Ok(Outcome::Unavailable(format!("cannot start a confined shell: {error}"))),
    };
    drop(shell);
    let mut capture = Capture { pipe: Some(output), head: Vec::new(), tail: VecDeque::new(), total: 0 };
    let end = watch(&order, &mut child, &mut capture);
    let millis = started.elapsed().as_millis() as u64;
    end_all_descendants();
    while capture.pipe.is_some() {
        capture.read()?;
    }
    Ok(Outcome::Ended { end: end?, millis, output: capture.into_text() })
}

fn watch(order: &Order, child: &mut Child, capture: &mut Capture) -> io::Result<End> {
    let limits = &order.limits;
    let started = Instant::now();
    let (mut counted, mut last_sign_of_life, mut progress) = (started, started, 0);
    loop {
        let listen = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let mut sources = [listen(0), listen(capture.pipe.as_ref().map_or(-1, AsRawFd::as_raw_fd))];
        // SAFETY: the array outlives the call. Once the output has closed, the exit is usually a moment away.
        unsafe { libc::poll(sources.as_mut_ptr(), 2, if capture.pipe.is_some() { 20 } else { 1 }) };
        if sources[0].revents != 0 {
            return Err(io::Error::other("the worker has gone"));
        }
        if sources[1].revents != 0 {
            capture.read()?;
        }
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().map_or(End::Signal(status.signal().unwrap_or(0)), End::Exit));
        }
        if capture.total > limits.output_bytes {
            return Ok(End::OutputLimit);
        }
        if counted.elapsed() < CENSUS_EVERY {
            continue;
        }
        counted = Instant::now();
        let reports = std::fs::read_dir(&order.reports).into_iter().flatten().flatten();
        let written = capture.total + reports.filter_map(|report| Some(report.metadata().ok()?.len())).sum::<u64>();
        let family = descendants();
        if std::mem::replace(&mut progress, written) != written || family.iter().any(|process| process.is_compiler) {
            last_sign_of_life = counted;
        }
        let passed = [
            (written > limits.output_bytes, End::OutputLimit),
            (family.len() > limits.processes, End::ProcessLimit),
            (family.iter().map(|process| process.resident_bytes).sum::<u64>() > limits.memory_bytes, End::MemoryLimit),
            (last_sign_of_life.elapsed() > limits.silence, End::Silent),
            (started.elapsed() > limits.timeout, End::TimeLimit),
        ];
        if let Some((_, end)) = passed.into_iter().find(|(is_passed, _)| *is_passed) {
            return Ok(end);
        }
    }
}

#[derive(Clone, Copy)]
struct Process {
    id: i32,
    resident_bytes: u64,
    /// A long build is silent, but it is no hang.
    is_compiler: bool,
}

fn descendants() -> Vec<Process> {
    // SAFETY: a plain system call.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let describe = |entry: std::fs::DirEntry| {
        let id: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, fields) = stat.split_once(" (")?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = fields.split(' ').collect();
        let is_compiler =
            matches!(name, "rustc" | "compile" | "link" | "vet" | "cc1" | "cc1plus" | "clang" | "ld" | "javac");
        Some((
            fields.get(1)?.parse::<i32>().ok()?,
            Process { id, resident_bytes: fields.get(21)?.parse::<u64>().ok()? * page, is_compiler },
        ))
    };
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for (parent, child) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe) {
        children.entry(parent).or_default().push(child);
    }
    let mut family = children.remove(&(std::process::id() as i32)).unwrap_or_default();
    let mut visited = 0;
    while let Some(Process { id, .. }) = family.get(visited).copied() {
        family.extend(children.remove(&id).unwrap_or_default());
        visited += 1;
    }
    family
}

fn end_all_descendants() {
    loop {
        // SAFETY: plain system calls, on this process's own descendants.
        match unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) } {
            -1 => return,
            0 => descendants().into_iter().for_each(|process| _ = unsafe { libc::kill(process.id, libc::SIGKILL) }),
            _ => {}
        }
    }
}

struct Capture {
    pipe: Option<PipeReader>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Capture {
    fn read(&mut self) -> io::Result<()> {
        let mut buffer = [0; 1 << 16];
        let length = self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))?;
        if length == 0 {
            self.pipe = None;
        }
        let (head, tail) = buffer[..length].split_at(length.min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        self.total += length as u64;
        Ok(())
    }

    fn into_text(mut self) -> String {
        let left_out = self.total - (self.head.len() + self.tail.len()) as u64;
        if left_out > 0 {
            self.head.extend(format!("\n[… {left_out} bytes left out …]\n").as_bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
