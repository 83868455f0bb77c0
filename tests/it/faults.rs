//! The short run of the fault test. It restarts its broker and database, so it has its own.

use crate::support::{finish, project};

#[test]
fn nothing_is_lost_under_faults() {
    let mut run = std::process::Command::new(project("deploy/services"));
    run.arg("python3").arg(project("tests/faults/run.py")).arg(env!("CARGO_BIN_EXE_umpired"));
    let ran = finish(run, b"");
    assert!(ran.status == 0 && ran.out.contains("all checks hold"), "{}\n{}", ran.out, ran.err);
}
