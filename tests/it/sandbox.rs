//! Every property of the sandbox, on files and servers that the test sets up itself, in each kind of host.

use crate::support::tasks::Task;
use crate::support::{App, assert_verdict, finish};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
enum Host {
    AsItIs,
    OrdinaryUser,
    /// As a pod's seccomp profile does.
    NoNamespaces,
    NoLandlock,
}

macro_rules! on_every_host {
    ($($test:ident),*) => {
        mod as_it_is { $(#[test] fn $test() { super::$test(super::Host::AsItIs) })* }
        mod ordinary_user { $(#[test] fn $test() { super::$test(super::Host::OrdinaryUser) })* }
        mod no_namespaces { $(#[test] fn $test() { super::$test(super::Host::NoNamespaces) })* }
    };
}

on_every_host!(
    files_are_confined,
    the_worker_is_out_of_reach,
    there_is_no_network,
    limits_hold,
    nothing_outlives_the_run
);

fn open_app() -> App {
    let app = App::new();
    std::fs::set_permissions(app.folder.path(), PermissionsExt::from_mode(0o777)).unwrap();
    let scratch = app.path("scratch");
    app.with("WORKSPACE__SCRATCH", scratch.to_str().unwrap())
}

fn verify(host: Host, app: &App, task: &Task) -> Value {
    let mut command = app.command(&["verify", "--json", "-"]);
    // SAFETY: a plain system call.
    if host == Host::OrdinaryUser && unsafe { libc::geteuid() } == 0 {
        // The build folder may lie in root's home.
        let copy = app.path("umpired");
        if !copy.exists() {
            // By another process: a file that this one had open for writing could not be run yet.
            assert!(Command::new("cp").arg(command.get_program()).arg(&copy).status().unwrap().success());
        }
        let arguments: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
        command = Command::new(copy);
        command
            .args(arguments)
            .envs(&app.variables)
            .env("HOME", app.folder.path())
            .current_dir(app.folder.path())
            .uid(65534)
            .gid(65534);
    }
    let refused = match host {
        Host::NoNamespaces => vec![libc::SYS_unshare, libc::SYS_mount],
        Host::NoLandlock => vec![libc::SYS_landlock_create_ruleset],
        _ => vec![],
    };
    if !refused.is_empty() {
        let rules = refused.into_iter().map(|call| (call, vec![])).collect();
        let filter = SeccompFilter::new(
            rules,
            SeccompAction::Allow,
            SeccompAction::Errno(1),
            std::env::consts::ARCH.try_into().unwrap(),
        );
        let program: BpfProgram = filter.unwrap().try_into().unwrap();
        // SAFETY: only system calls happen between fork and exec.
        unsafe {
            command.pre_exec(move || seccompiler::apply_filter(&program).map_err(|_| std::io::ErrorKind::Other.into()))
        };
    }
    command.env("WORKER_SECRET", "hunter2");
    finish(command, task.0.to_string().as_bytes()).json()
}

/// Each line is a criterion, and must succeed.
#[track_caller]
fn all_hold(host: Host, app: &App, lines: &[&str]) {
    let criteria: Vec<Value> = lines.iter().map(|line| json!({"criterion": line, "verification": line})).collect();
    assert_verdict(
        &verify(host, app, &Task::shell("").set("bundle.acceptance_criteria", criteria.into())),
        "pass",
        None,
    );
}

fn files_are_confined(host: Host) {
    let app = open_app().configured("# the worker's own\n");
    let outside = app.write("outside.txt", "private");
    std::fs::set_permissions(&outside, PermissionsExt::from_mode(0o666)).unwrap();
    let folder = app.folder.path().display();
    all_hold(
        host,
        &app,
        &[
            "date >here && mkdir -p a/b && date >\"$TMPDIR/t\" && date >\"$HOME/t\" && date >/dev/null && cat /etc/passwd",
            &format!("! cat {folder}/outside.txt && ! cat {folder}/umpired.toml && ! cat {folder}/records.db"),
            &format!("! (date >{folder}/outside.txt) || test \"$(wc -c <{folder}/outside.txt)\" -gt 7"),
            &format!("ln -s {folder}/outside.txt link && ! grep private link && ! ln {folder}/outside.txt hard"),
        ],
    );
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "private");
}

fn the_worker_is_out_of_reach(host: Host) {
    let worker = "worker=$(cut -d' ' -f4 /proc/$PPID/stat) && grep -qa verify /proc/$worker/cmdline";
    all_hold(
        host,
        &open_app(),
        &[
            "! env | grep -E 'hunter2|UMPIRED_'",
            &format!("{worker} && ! cat /proc/$worker/environ && ! kill -CONT $worker && ! kill -CONT $PPID"),
            "grep -q 'CapEff:.0*$' /proc/self/status && grep -q 'NoNewPrivs:.1' /proc/self/status",
            "grep -qx 1000 /proc/self/oom_score_adj && ! ls -l /proc/$$/fd | grep ' /proc$'",
        ],
    );
}

fn there_is_no_network(host: Host) {
    let (app, server) = (open_app(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let connect = format!(": </dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    all_hold(host, &app, &[&format!("! ({connect})")]);
    all_hold(host, &app.with("SANDBOX__NETWORK", "true"), &[&connect]);
}

fn limits_hold(host: Host) {
    let app = open_app().configured("[sandbox]\ntimeout = '4s'\nprocesses = 20\nmemory_bytes = 100_000_000\nfile_bytes = 100_000\noutput_bytes = 1_000_000");
    all_hold(host, &app, &["! head -c 200000 /dev/zero >big"]);
    for (line, outcome, said) in [
        ("for n in $(seq 100); do date; sleep 0.2; done", "unsure", "sandbox.timeout"),
        ("for n in $(seq 40); do sleep 20 & done; wait", "unsure", "sandbox.processes"),
        ("(head -c 300000000 /dev/zero; sleep 20) | tail -n 1", "unsure", "sandbox.memory_bytes"),
        ("yes | head -c 50000000", "fail", "limit on output"),
    ] {
        let verdict = verify(host, &app, &Task::shell(line));
        assert_verdict(&verdict, outcome, None);
        assert!(verdict["data"]["findings"][0]["message"].as_str().unwrap().contains(said), "{verdict:#}");
    }
}

fn nothing_outlives_the_run(host: Host) {
    let app = open_app();
    all_hold(
        host,
        &app,
        &[&format!("(setsid bash -c 'exec -a {} sleep 60' &) ; mkdir locked && chmod 0 locked && sleep 0.2", app.name)],
    );
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    assert_eq!(commands.filter(|command| command.starts_with(app.name.as_bytes())).count(), 0);
    assert_eq!(std::fs::read_dir(app.path("scratch")).unwrap().count(), 0);
}

#[test]
fn a_test_server_needs_a_private_loopback() {
    let serves = "import socket\nserver = socket.create_server(('127.0.0.1', 0))\nsocket.create_connection(server.getsockname()).close()\n";
    let task = Task::shell("python3 serve.py").file("serve.py", serves);
    let has_namespaces = Command::new("unshare").args(["-Urn", "true"]).status().is_ok_and(|status| status.success());
    assert_verdict(&verify(Host::AsItIs, &open_app(), &task), if has_namespaces { "pass" } else { "unsure" }, None);
    assert_verdict(&verify(Host::NoNamespaces, &open_app(), &task), "unsure", Some("unrunnable"));
}

#[test]
fn no_sandbox_no_run() {
    let task = Task::shell("test -d docs");
    assert_verdict(&verify(Host::NoLandlock, &open_app(), &task), "error", Some("worker"));
    assert_verdict(&verify(Host::NoLandlock, &open_app().with("SANDBOX__POD_IS_SANDBOX", "true"), &task), "pass", None);
}

#[test]
fn toolchains_are_readable_but_not_the_credentials_beside_them() {
    let app = App::new();
    let tool = app.write("kit/bin/greet", "#!/bin/sh\ncat \"$(dirname \"$0\")/../lib/greeting\"\n");
    std::fs::set_permissions(&tool, PermissionsExt::from_mode(0o755)).unwrap();
    app.write("kit/lib/greeting", "hello");
    let credentials = app.write("kit/credentials.toml", "token");
    let mut command = app.command(&["verify", "--json", "-"]);
    command.env("PATH", format!("{}:{}", app.path("kit/bin").display(), std::env::var("PATH").unwrap()));
    let task = Task::shell(&format!("greet | grep hello && ! cat {}", credentials.display()));
    assert_verdict(&finish(command, task.0.to_string().as_bytes()).json(), "pass", None);
}

#[test]
fn setup_alone_has_the_network_and_what_it_installs_stays() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": </dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let setup = format!(
        "[sandbox]\nsetup = [{{ run = \"{connect} && echo 'BASE = 150' >tariff.py\", network = true }}, {{ when = 'absent', run = 'false' }}]"
    );
    let app = App::new().configured(&setup);
    let task = Task::python()
        .file("fares.py", &format!("from tariff import BASE\n{}", crate::support::tasks::FARE.replace("150", "BASE")));
    assert_verdict(&app.verify(&task.command(&format!("! ({connect}) && pytest test_trip.py")).0), "pass", None);
    assert_verdict(
        &App::new().configured("[sandbox]\nsetup = [{ run = 'false' }]").verify(&Task::shell("ls").0),
        "error",
        Some("worker"),
    );
}
