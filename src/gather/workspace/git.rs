//! Reads commits with git's plumbing alone, so that no hook, filter or attribute of the repository runs.

use super::tree::{Content, Kind, check_size};
use super::{Failure, Settings};
use crate::event::Digest;
use crate::event::fault::Fault;
use crate::gather::{cache_folder, lock};
use crate::pattern::re;
use base64::Engine as _;
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const REMOTE_HEAD: &str = "refs/remote/HEAD";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// It is sent only to URLs under this one.
    pub url: String,
    pub username: String,
    pub password: String,
}

pub struct Repository(PathBuf);

/// Brings the cached clone up to date where need be, and resolves the two revisions.
pub fn fetch(
    url: &str,
    commit: &str,
    base: Option<&str>,
    settings: &Settings,
) -> Result<(Repository, String, Option<String>), Failure> {
    check_url(url, &settings.allowed_git)?;
    let folder = cache_folder(settings.cache.as_ref()).join("git").join(Digest::of(url.as_bytes()).to_string());
    let _turn = lock(&folder.with_extension("lock"))?;
    std::fs::create_dir_all(&folder)?;
    let repository = Repository(folder);
    if !repository.0.join("HEAD").exists() {
        run(repository.git().args(["init", "--quiet", "--bare", "--template="]))?.map_err(Failure::Outage)?;
    }
    let mut is_current = false;
    let mut resolve = |revision: &str, at: &str| {
        check_revision(revision, at)?;
        let local = revision.strip_prefix("HEAD").map_or(revision.to_owned(), |steps| format!("{REMOTE_HEAD}{steps}"));
        // Only a full commit id cannot have moved since the last fetch.
        if re!("^[0-9a-f]{40,64}$").is_match(revision)
            && let Some(known) = repository.resolve(&local)?
        {
            return Ok(known);
        }
        if !std::mem::replace(&mut is_current, true) {
            repository.download(url, &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"], settings)?;
        }
        let name = revision.split(['~', '^']).next().unwrap_or_default();
        let refspec = match name {
            "HEAD" => Some(format!("+HEAD:{REMOTE_HEAD}")),
            _ if name.starts_with("refs/") => Some(format!("+{name}:{name}")),
            _ => (name.len() >= 40 && repository.resolve(&local)?.is_none()).then(|| name.to_owned()),
        };
        refspec.map_or(Ok(()), |refspec| repository.download(url, &[&refspec], settings))?;
        repository.resolve(&local)?.ok_or_else(|| no_such_revision(revision, at))
    };
    let commit = resolve(commit, "workspace.commit")?;
    let base = base.map(|base| resolve(base, "workspace.base")).transpose()?;
    Ok((repository, commit, base))
}

pub fn in_folder(
    folder: &Path,
    base: &str,
    allowed: impl Fn(&Path) -> Result<PathBuf, Failure>,
) -> Result<(Repository, String), Failure> {
    check_revision(base, "workspace.base")?;
    let repository = Repository(folder.to_owned());
    let home = run(repository.git().args(["rev-parse", "--path-format=absolute", "--git-common-dir"]))?;
    let not_git = |_| {
        Failure::of_worker(
            "workspace.base",
            "the folder is not in a git repository",
            "Leave `base` out, or commit the tree.",
        )
    };
    // A `.git` file can point anywhere.
    allowed(Path::new(String::from_utf8_lossy(&home.map_err(not_git)?).trim_end()))?;
    let base = repository.resolve(base)?.ok_or_else(|| no_such_revision(base, "workspace.base"))?;
    Ok((repository, base))
}

fn no_such_revision(revision: &str, at: &str) -> Failure {
    Failure::of_worker(
        at,
        format!("the repository has no revision {revision:?}"),
        "Push the commit, then send the event again.",
    )
}

fn check_revision(revision: &str, at: &str) -> Result<(), Fault> {
    match re!(r"^\w[\w./~^+@#-]*$").is_match(revision) && revision.len() <= 255 {
        true => Ok(()),
        false => Err(Fault::malformed(at, format!("{revision:?} is not a commit id, branch or tag"))),
    }
}

fn check_url(url: &str, allowed: &[String]) -> Result<(), Failure> {
    if re!(r"(?i)^(https?://[^/]*@|[a-z+]+://[^/]*:[^/]*@)").is_match(url) {
        return Err(
            Fault::malformed("workspace.git", "the URL holds credentials; put them in workspace.credentials").into()
        );
    }
    // The host is matched apart from the path, so that a `*` in one cannot reach into the other.
    let parts = |text: &str| {
        let path_from = text.find("://").map_or(0, |scheme| scheme + 3);
        let (host, path) = text.split_at(text[path_from..].find('/').map_or(text.len(), |slash| path_from + slash));
        (host.to_owned(), path.trim_end_matches('/').trim_end_matches(".git").to_owned())
    };
    let glob =
        |pattern: &str, text: &str| globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(text));
    let (host, path) = parts(url);
    let matches = |pattern: &String| {
        let (hosts, paths) = parts(pattern);
        glob(&hosts, &host) && (glob(&paths, &path) || glob(&format!("{paths}/*"), &path))
    };
    let is_plain = !re!(r"(?i)^-|^[a-z]+::|\.\.|%2[ef]|[\\?#\s\x00]").is_match(url);
    match is_plain && allowed.iter().any(matches) {
        true => Ok(()),
        false => Err(Failure::of_worker(
            "workspace.git",
            format!("{url} does not match workspace.allowed_git"),
            "Add the repository to workspace.allowed_git.",
        )),
    }
}

impl Repository {
    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.0).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").stdin(Stdio::null());
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("LC_ALL", "C"),
        ]);
        git.args([
            "-c",
            "safe.directory=*",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ]);
        git
    }

    fn resolve(&self, revision: &str) -> Result<Option<String>, Failure> {
        let found = run(self.git().args([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]))?;
        Ok(found.ok().map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    }

    fn download(&self, url: &str, refspecs: &[&str], settings: &Settings) -> Result<(), Failure> {
        let mut git = self.git();
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .env("GIT_CONFIG_COUNT", settings.credentials.len().to_string());
        // Through the environment, because any user can read a command line.
        for (index, credential) in settings.credentials.values().enumerate() {
            let basic = base64::engine::general_purpose::STANDARD
                .encode(format!("{}:{}", credential.username, credential.password));
            git.env(format!("GIT_CONFIG_KEY_{index}"), format!("http.{}.extraHeader", credential.url));
            git.env(format!("GIT_CONFIG_VALUE_{index}"), format!("Authorization: Basic {basic}"));
        }
        if std::env::var_os("GIT_SSH_COMMAND").is_none() {
            git.env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20");
        }
        // A redirect would lead past the allow-list.
        git.args(["-c", "http.followRedirects=false", "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"]);
        let Err(complaint) = run(git.args(["fetch", "--quiet", "--prune", "--no-tags", "--", url]).args(refspecs))?
        else {
            return Ok(());
        };
        let permanent = re!(
            r"(?i)not found|does not (appear|exist)|authentication|could not read (user|pass)|permission denied|error: (30\d|40[0134])|not our ref|couldn't find remote ref|unadvertised|host key|not exported"
        );
        match permanent.is_match(&complaint) {
            true => Err(Failure::of_worker(
                "workspace.git",
                complaint,
                "Check the URL, the revision and workspace.credentials.",
            )),
            false => Err(Failure::Outage(format!("cannot fetch {url}: {complaint}"))),
        }
    }

    /// Each file of a commit, one at a time. In a subfolder of a repository, the files under it.
    pub fn files(
        &self,
        commit: &str,
        settings: &Settings,
    ) -> Result<impl Iterator<Item = Result<(String, Content), Failure>> + use<>, Failure> {
        let listing = run(self.git().args(["ls-tree", "-r", "-z", "--long", commit]))?.map_err(Failure::Outage)?;
        let (mut entries, mut ids, mut total) = (Vec::new(), String::new(), 0);
        for (about, path) in String::from_utf8_lossy(&listing).split('\0').filter_map(|line| line.split_once('\t')) {
            let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let kind = match mode {
                "100755" => Kind::Executable,
                "120000" => Kind::Link,
                _ => Kind::File,
            };
            let size: usize = size.parse().map_err(|_| Failure::Outage(format!("git lacks the object of {path}")))?;
            total += size as u64;
            entries.push((path.to_owned(), kind, size));
            ids += &format!("{id}\n");
        }
        check_size(entries.len(), total, settings.max_files, settings.max_bytes)?;
        let mut request = tempfile::tempfile()?;
        request.write_all(ids.as_bytes())?;
        std::io::Seek::rewind(&mut request)?;
        let mut git =
            Reaped(self.git().args(["cat-file", "--batch", "--buffer"]).stdin(request).stdout(Stdio::piped()).spawn()?);
        let mut objects =
            BufReader::new(git.0.stdout.take().ok_or_else(|| Failure::Outage("git has no output".into()))?);
        Ok(entries.into_iter().map(move |(path, kind, size)| {
            let _running = &git;
            let mut bytes = vec![0; size + 1];
            objects.skip_until(b'\n').and_then(|_| objects.read_exact(&mut bytes))?;
            bytes.pop();
            Ok((path, Content { kind, bytes }))
        }))
    }
}

struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Its output, or its complaint.
fn run(git: &mut Command) -> Result<Result<Vec<u8>, String>, Failure> {
    let output = git.output().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            Failure::of_worker("workspace", "git is not installed on the worker", "Install git.")
        }
        _ => error.into(),
    })?;
    let complaint =
        || String::from_utf8_lossy(&output.stderr).split_whitespace().take(100).collect::<Vec<_>>().join(" ");
    Ok(if output.status.success() { Ok(output.stdout) } else { Err(complaint()) })
}
