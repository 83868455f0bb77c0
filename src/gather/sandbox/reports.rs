//! Gets each test's result out of the runners, on a side channel that pipes, `make` and `npm test` cannot hide.

use crate::event::run::RunnerReport;
use crate::gather::Failure;
use crate::gather::workspace::copy::WorkingCopy;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

const MAX_REPORTS: usize = 500;
const MAX_REPORT_BYTES: u64 = 16 << 20;

pub fn install_hooks(hooks: &Path) -> io::Result<()> {
    fs::create_dir_all(hooks.join("bin"))?;
    fs::write(hooks.join("sitecustomize.py"), include_str!("hooks/sitecustomize.py"))?;
    fs::write(hooks.join("reporter.mjs"), include_str!("hooks/reporter.mjs"))?;
    let mut shim = fs::OpenOptions::new().write(true).create_new(true).mode(0o755).open(hooks.join("shim.sh"))?;
    shim.write_all(include_bytes!("hooks/shim.sh"))?;
    ["python", "python3", "pytest", "node", "cargo", "go"]
        .iter()
        .try_for_each(|name| symlink("../shim.sh", hooks.join("bin").join(name)))
}

pub fn environment(hooks: &Path, reports: &Path, work: &Path, go_cache: Option<&Path>) -> Vec<(String, String)> {
    let fixed = [("TEST_HOOKS", hooks), ("PYTHONPATH", hooks), ("TEST_REPORTS", reports), ("TEST_ROOT", work)];
    let all = fixed.into_iter().chain(go_cache.map(|cache| ("TEST_GO_CACHE", cache)));
    all.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())).collect()
}

/// What the hooks wrote, else the JUnit XML files that the step wrote into the copy.
pub fn collect(reports: &Path, copy: &WorkingCopy, started: SystemTime) -> Result<Vec<RunnerReport>, Failure> {
    let side_channel = copy.tree.at(reports.to_owned());
    let mut names: Vec<String> = fs::read_dir(reports)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok())
        .collect();
    names.sort();
    let mut found = Vec::new();
    let mut room = MAX_REPORT_BYTES;
    let mut add = |format: &str, bytes: Option<Vec<u8>>| {
        let bytes = bytes.filter(|bytes| bytes.len() as u64 <= room)?;
        room -= bytes.len() as u64;
        found.push(RunnerReport { format: format.to_owned(), text: String::from_utf8_lossy(&bytes).into_owned() });
        Some(())
    };
    for name in names.iter().take(MAX_REPORTS) {
        let format = name.split('.').next().unwrap_or_default();
        // A report that cannot be kept may be the one with the failure.
        if add(format, side_channel.read(name, MAX_REPORT_BYTES).ok().flatten().flatten()).is_none()
            || names.len() > MAX_REPORTS
        {
            add("lost", Some(vec![]));
        }
    }
    if names.is_empty() {
        // File times come from a coarser clock than ours.
        let since = started - std::time::Duration::from_millis(20);
        let is_new = |entry: &walkdir::DirEntry| {
            entry.metadata().ok().and_then(|it| it.modified().ok()).is_some_and(|time| time >= since)
        };
        let written = copy
            .survey()?
            .1
            .into_iter()
            .flat_map(|stray| {
                walkdir::WalkDir::new(copy.tree.root.join(stray)).follow_root_links(false).sort_by_file_name()
            })
            .flatten();
        for entry in written
            .filter(|entry| entry.path().extension().is_some_and(|it| it == "xml") && is_new(entry))
            .take(MAX_REPORTS)
        {
            let path = entry.path().strip_prefix(&copy.tree.root).unwrap_or(entry.path()).to_string_lossy();
            let bytes = copy.tree.read(&path, MAX_REPORT_BYTES).ok().flatten().flatten();
            add("junit", bytes.filter(|bytes| bytes.windows(10).any(|tag| tag == b"<testsuite")));
        }
    }
    Ok(found)
}
