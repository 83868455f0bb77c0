//! What a sandboxed command may read, and the environment that makes toolchains work without the user's home.

use crate::event::Digest;
use crate::gather::lock;
use std::collections::{BTreeMap, BTreeSet};
use std::env::{split_paths, var, var_os};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup"];
/// Named one by one, because /etc is where operators mount secrets.
const IN_ETC: &str = "alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone passwd group nsswitch.conf hosts host.conf \
    resolv.conf gai.conf services protocols mime.types os-release debian_version locale.alias fonts terminfo ssl/certs ssl/openssl.cnf \
    ca-certificates pki/tls/certs pki/ca-trust crypto-policies perl python3 java maven/m2.conf maven/logging";
/// The folders of an installation that hold programs and libraries. Credentials lie beside them, not in them.
const IN_TOOLCHAIN: &str = "bin lib lib64 libexec include share ssl versions version shims plugins pyenv.d installs toolchains settings.toml \
    registry go pkg src api go.env VERSION pyvenv.cfg conf release boot x86_64-conda-linux-gnu aarch64-conda-linux-gnu";
const PROGRAMS: [&str; 11] =
    ["python3", "python", "pytest", "node", "npm", "cargo", "go", "java", "mvn", "gradle", "cc"];
/// These choose a toolchain or its certificates, and hold no secret.
const PASSED_ON: &str = "PYENV_VERSION PYENV_ROOT RUSTUP_TOOLCHAIN GOROOT JAVA_HOME ASDF_DIR ASDF_DATA_DIR SSL_CERT_FILE SSL_CERT_DIR \
    NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE";

pub struct Toolchains {
    pub readable: Vec<PathBuf>,
    path: String,
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/nonexistent".into())
}

fn folder(variable: &str, in_home: &str) -> PathBuf {
    var_os(variable).map_or_else(|| home().join(in_home), PathBuf::from)
}

fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    split_paths(&var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .filter(|it| it.is_file())
        .collect::<Vec<_>>()
        .into_iter()
}

/// Go may have been built to use a C compiler that this machine does not have.
fn c_compiler() -> (&'static str, &'static str) {
    if on_path("cc").next().is_some() { ("CC", "cc") } else { ("CGO_ENABLED", "0") }
}

impl Toolchains {
    pub fn find(configured: &[PathBuf], private: &[PathBuf]) -> Self {
        let path: Vec<PathBuf> =
            split_paths(&var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect();
        let targets = PROGRAMS
            .into_iter()
            .flat_map(on_path)
            .filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
        let mut wanted: BTreeSet<PathBuf> =
            SYSTEM.into_iter().map(PathBuf::from).chain(configured.iter().cloned()).collect();
        wanted.extend(IN_ETC.split_whitespace().map(|name| Path::new("/etc").join(name)));
        let versioned = |entry: &fs::DirEntry| {
            ["python3.", "java-"].iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
        };
        wanted.extend(fs::read_dir("/etc").into_iter().flatten().flatten().filter(versioned).map(|entry| entry.path()));
        let mut installations = vec![folder("RUSTUP_HOME", ".rustup"), folder("CARGO_HOME", ".cargo")];
        for programs in path.iter().cloned().chain(targets).filter(|programs| !home().starts_with(programs)) {
            let parent = programs.parent().filter(|_| programs.ends_with("bin") || programs.ends_with("shims"));
            match parent.filter(|parent| !home().starts_with(parent)) {
                // Its `share` is where programs keep the user's data.
                Some(local) if local.ends_with(".local") => wanted.extend([local.join("lib")]),
                other => installations.extend(other.map(Path::to_owned)),
            }
            wanted.insert(programs);
        }
        wanted
            .extend(installations.iter().flat_map(|root| IN_TOOLCHAIN.split_whitespace().map(|name| root.join(name))));
        wanted.extend([folder("CARGO_HOME", ".cargo").join("git"), home().join("go/pkg/mod")]);

        let private: Vec<PathBuf> =
            private.iter().filter_map(|path| path.canonicalize().ok()).chain(mounted_secrets()).collect();
        let mut readable = BTreeSet::new();
        for path in wanted.iter().filter_map(|path| path.canonicalize().ok()) {
            add_except(&path, &private, &mut readable);
        }
        let is_covered = |path: &PathBuf| path.ancestors().skip(1).any(|above| readable.contains(above));
        let path = path.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>().join(":");
        Self { readable: readable.iter().filter(|path| !is_covered(path)).cloned().collect(), path }
    }

    pub fn environment(&self, own: &Path, work: &Path, hooks: &Path, network: bool) -> BTreeMap<String, String> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let mut path = format!("{}:", text(hooks.join("bin")));
        // A virtual environment that a setup command made.
        if work.join(".venv/bin/python").exists() {
            path += &format!("{}:", text(work.join(".venv/bin")));
        }
        let mut variables = vec![
            ("PATH", path + &self.path),
            ("HOME", text(own.join("home"))),
            ("TMPDIR", text(own.join("tmp"))),
            ("CARGO_HOME", text(own.join("home/.cargo"))),
            ("RUSTUP_HOME", text(folder("RUSTUP_HOME", ".rustup"))),
            ("PYTHONUSERBASE", text(home().join(".local"))),
        ];
        let fixed = [
            ("LANG", "C.UTF-8"),
            ("CI", "true"),
            ("NO_COLOR", "1"),
            ("PYTHONUNBUFFERED", "1"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GOTOOLCHAIN", "local"),
            ("RUSTUP_AUTO_INSTALL", "0"),
            ("npm_config_update_notifier", "false"),
        ];
        variables.extend(fixed.into_iter().chain([c_compiler()]).map(|(name, value)| (name, value.to_owned())));
        if !network {
            let downloaded = format!("file://{}", text(home().join("go/pkg/mod/cache/download")));
            variables.extend([
                ("CARGO_NET_OFFLINE", "true".into()),
                ("GOPROXY", downloaded),
                ("GOSUMDB", "off".into()),
                ("npm_config_offline", "true".into()),
            ]);
        }
        variables.extend(PASSED_ON.split_whitespace().filter_map(|name| Some((name, var(name).ok()?))));
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

/// Landlock can only allow, so a folder with something private in it is allowed piece by piece.
fn add_except(path: &Path, private: &[PathBuf], readable: &mut BTreeSet<PathBuf>) {
    if !private.iter().any(|private| private.starts_with(path)) {
        readable.insert(path.to_owned());
    } else if !private.iter().any(|private| private == path) {
        let children = fs::read_dir(path).into_iter().flatten().flatten();
        for child in children.filter(|child| child.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            add_except(&child.path(), private, readable);
        }
    }
}

/// Kubernetes and Docker mount secrets as tmpfs.
fn mounted_secrets() -> Vec<PathBuf> {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    let secret = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, place, "tmpfs", ..] if !place.starts_with("/proc/") && !place.starts_with("/sys/") => {
            Some(PathBuf::from(place))
        }
        _ => None,
    };
    mounts.lines().filter_map(secret).collect()
}

/// Offline, Cargo builds from the crates that the worker's user has already downloaded.
pub fn furnish_home(own_home: &Path, may_download: bool) -> std::io::Result<()> {
    fs::create_dir_all(own_home.join(".cargo"))?;
    let shared =
        ["registry", "git"].map(|name| (folder("CARGO_HOME", ".cargo").join(name), own_home.join(".cargo").join(name)));
    shared
        .iter()
        .filter(|(real, _)| !may_download && real.exists())
        .try_for_each(|(real, link)| std::os::unix::fs::symlink(real, link))
}

/// Go's standard library, compiled once by the worker from a source of our own. Without it every
/// task would spend ten seconds on that. Tasks can read it but not write to it.
pub fn warm_go_cache(cache: &Path) -> Option<PathBuf> {
    let go = on_path("go").next()?.canonicalize().ok()?;
    let version = Digest::of(format!("{}{}", go.display(), go.metadata().ok()?.mtime()).as_bytes());
    let folder = cache.join("go").join(version.to_string());
    let _turn = lock(&folder.with_extension("lock")).ok()?;
    let (built, done) = (folder.join("built"), folder.join("done"));
    if !done.exists() {
        fs::create_dir_all(&folder).ok()?;
        let packages = "bufio bytes context encoding/json errors fmt io log math net/http/httptest os reflect regexp slices sort strconv strings sync time";
        let imports: String = packages.split(' ').map(|package| format!("import _ \"{package}\"\n")).collect();
        fs::write(folder.join("go.mod"), "module warm\n").ok()?;
        fs::write(folder.join("warm_test.go"), format!("package warm\n{imports}")).ok()?;
        let mut build = Command::new(go);
        build
            .arg("test")
            .current_dir(&folder)
            .env_clear()
            .env("PATH", var_os("PATH")?)
            .env("HOME", &folder)
            .env("GOCACHE", &built);
        build
            .env("GOTOOLCHAIN", "local")
            .envs([c_compiler()])
            .envs(var_os("GOROOT").map(|root| ("GOROOT", root)))
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        // Go rewrites this file, so each task needs its own.
        let _ = fs::remove_file(built.join("trim.txt"));
        fs::write(done, "").ok()?;
    }
    Some(built)
}
