//! The kernel's part. Landlock, seccomp and resource limits are the base, since a pod allows them
//! without privileges. Namespaces add a private loopback, a private /tmp and read-only mounts.

use super::supervise::Order;
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const NEWEST_ABI: ABI = ABI::V9;
/// Before this, truncating a file was not confined.
const OLDEST_ABI: i64 = 3;
const ABI_WITH_SIGNAL_SCOPE: i64 = 6;
const ABI_WITH_UNIX_SOCKET_PATHS: i64 = 9;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub struct Confinement {
    landlock: Option<RulesetCreated>,
    seccomp: BpfProgram,
    limits: [(libc::__rlimit_resource_t, u64); 3],
    is_optional: bool,
    proc: File,
}

impl Confinement {
    /// `proc` is /proc, opened before namespaces made it read-only.
    pub fn new(order: &Order, proc: File) -> Result<Self, String> {
        // SAFETY: with these arguments the call only reports the ABI version.
        let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1usize) };
        let limits = &order.limits;
        if abi < OLDEST_ABI && !limits.pod_is_sandbox {
            return Err(format!(
                "this kernel offers no Landlock of ABI {OLDEST_ABI} or later, so nothing can be run safely"
            ));
        }
        Ok(Self {
            landlock: (abi > 0).then(|| landlock(order)).transpose().map_err(|error| format!("Landlock: {error}"))?,
            seccomp: seccomp(order, abi).map_err(|error| format!("seccomp: {error}"))?,
            // Twice the cap on resident memory, since runtimes reserve more than they touch.
            limits: [
                (libc::RLIMIT_DATA, limits.memory_bytes.saturating_mul(2).max(4 << 30)),
                (libc::RLIMIT_FSIZE, limits.file_bytes),
                (libc::RLIMIT_CORE, 0),
            ],
            is_optional: limits.pod_is_sandbox,
            proc,
        })
    }

    /// In the child, before exec.
    pub fn apply(&mut self) -> io::Result<()> {
        let own = by_handle(&self.proc).join("self");
        // Under memory pressure the kernel should take the run, not the worker.
        let _ = fs::write(own.join("oom_score_adj"), "1000");
        // SAFETY: plain system calls, whose pointers are to locals.
        unsafe {
            check(libc::setsid())?;
            libc::setpriority(libc::PRIO_PROCESS, 0, 10);
            // Where the scheduler groups by session, a new session's own niceness counts instead.
            let _ = fs::write(own.join("autogroup"), "10");
            for (resource, most) in self.limits {
                let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
                check(libc::getrlimit(resource, &mut limit))?;
                let most = most.min(limit.rlim_max);
                check(libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }))?;
            }
            // Root keeps its capabilities unless it drops them; no_new_privs stops exec from giving them back.
            check(libc::syscall(libc::SYS_capset, &[0x2008_0522u32, 0], &[0u32; 6]) as i32)?;
            check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
        }
        self.landlock.take().map(RulesetCreated::restrict_self).transpose().map_err(io::Error::other)?;
        seccompiler::apply_filter(&self.seccomp)
            .or_else(|error| if self.is_optional { Ok(()) } else { Err(io::Error::other(error)) })
    }
}

fn landlock(order: &Order) -> Result<RulesetCreated, landlock::RulesetError> {
    let everything = AccessFs::from_all(NEWEST_ABI);
    Ruleset::default()
        .handle_access(everything)?
        .scope(Scope::from_all(NEWEST_ABI))?
        .create()?
        .add_rules(path_beneath_rules(&order.readable, AccessFs::from_read(NEWEST_ABI) & !AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rules(path_beneath_rules(&order.writable, everything & !(AccessFs::MakeChar | AccessFs::MakeBlock)))
}

fn seccomp(order: &Order, abi: i64) -> Result<BpfProgram, seccompiler::BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    use libc::*;
    let rule = |conditions: &[(u8, SeccompCmpOp, i64)]| {
        let condition = |(index, operator, value): &(u8, SeccompCmpOp, i64)| {
            SeccompCondition::new(*index, SeccompCmpArgLen::Dword, operator.clone(), u64::from(*value as u32))
        };
        SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
    };
    let always = [
        SYS_ptrace,
        SYS_process_vm_readv,
        SYS_process_vm_writev,
        SYS_pidfd_getfd,
        SYS_perf_event_open,
        SYS_bpf,
        SYS_keyctl,
        SYS_add_key,
        SYS_request_key,
        SYS_io_uring_setup,
        SYS_unshare,
        SYS_setns,
        SYS_mount,
        SYS_umount2,
        SYS_open_by_handle_at,
        SYS_userfaultfd,
    ];
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = always.into_iter().map(|call| (call, vec![])).collect();

    let mut families = vec![];
    if order.namespaces || order.limits.network {
        families.extend([AF_INET, AF_INET6, AF_NETLINK]);
    }
    if abi >= ABI_WITH_UNIX_SOCKET_PATHS {
        families.push(AF_UNIX);
    } else {
        // A datagram pair could still send to a socket by its path.
        refused.insert(SYS_socketpair, vec![rule(&[(1, MaskedEq(0xf), SOCK_DGRAM.into())])?]);
    }
    let other_families: Vec<_> = families.into_iter().map(|family| (0, Ne, family.into())).collect();
    refused.insert(SYS_socket, if other_families.is_empty() { vec![] } else { vec![rule(&other_families)?] });

    for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setattr] {
        refused.insert(call, vec![rule(&[(0, Ne, 0)])?]);
    }
    refused.insert(SYS_setpriority, vec![rule(&[(0, Ne, 0)])?, rule(&[(1, Ne, 0)])?]);
    if !order.namespaces {
        refused.extend(
            [SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgctl, SYS_semget, SYS_semctl]
                .map(|call| (call, vec![])),
        );
    }
    if abi < ABI_WITH_SIGNAL_SCOPE {
        // Nothing tells the run's processes from others here, so it may signal only its own threads and group.
        refused.insert(SYS_kill, vec![rule(&[(0, Ne, 0), (1, Ne, 0)])?]);
        refused.extend(
            [SYS_tkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal].map(|call| (call, vec![])),
        );
        refused.insert(
            SYS_tgkill,
            vec![rule(&[(0, Eq, order.worker.into())])?, rule(&[(0, Eq, std::process::id().into())])?],
        );
        refused.insert(SYS_fcntl, vec![rule(&[(1, Eq, F_SETOWN.into())])?, rule(&[(1, Eq, 15)])?]);
    }
    // x86-64 also takes each call under a second number.
    if cfg!(target_arch = "x86_64") {
        refused.extend(
            refused.keys().copied().chain(512..548).map(|call| (call | 0x4000_0000, vec![])).collect::<Vec<_>>(),
        );
    }
    SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}

/// After an error the process is half way in, and must leave.
pub fn enter_namespaces(order: &mut Order) -> io::Result<()> {
    let network = if order.limits.network { 0 } else { libc::CLONE_NEWNET };
    // SAFETY: plain system calls.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    check(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWIPC | network) })?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    if network != 0 {
        raise_loopback()?;
    }
    mount(Path::new("none"), Path::new("/"), libc::MS_REC | libc::MS_PRIVATE)?;

    // The task's own folder becomes /tmp. What it needs from the real one is carried over.
    let carried = order.readable.iter().filter(|path| path.starts_with("/tmp")).chain(&order.writable);
    let carried: Vec<(&PathBuf, File)> = carried.filter_map(|path| Some((path, File::open(path).ok()?))).collect();
    let shared = [Path::new("/dev/shm"), Path::new("/tmp")];
    let temporary = File::open(&order.temporary)?;
    for folder in shared {
        mount(&by_handle(&temporary), folder, libc::MS_BIND)?;
    }
    for (path, handle) in &carried {
        if !path.exists() {
            let is_folder = handle.metadata()?.is_dir();
            fs::create_dir_all(if is_folder { path } else { path.parent().unwrap_or(path) })?;
            if !is_folder {
                File::create(path)?;
            }
        }
        mount(&by_handle(handle), path, libc::MS_BIND)?;
    }
    // Landlock does not confine a change of mode or times; a read-only mount does.
    set_read_only(Path::new("/"), true)?;
    order.writable.extend(shared.map(Path::to_owned));
    order.writable.iter().try_for_each(|path| set_read_only(path, false))
}

fn by_handle(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: `request` is a zeroed local of the type that this ioctl takes.
    unsafe {
        let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS, &request)).map(drop)
    }
}

fn mount(source: &Path, target: &Path, flags: libc::c_ulong) -> io::Result<()> {
    let (source, target) = (c_path(source)?, c_path(target)?);
    // SAFETY: both strings outlive the call.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), std::ptr::null(), flags, std::ptr::null()) }).map(drop)
}

/// Setting it reaches every mount below; clearing it, only this one.
fn set_read_only(mount: &Path, read_only: bool) -> io::Result<()> {
    let (set, clear, flags) = if read_only { (1u64, 0, libc::AT_RECURSIVE) } else { (0, 1u64, 0) };
    let (attributes, path) = ([set, clear, 0, 0], c_path(mount)?);
    // SAFETY: `attributes` has the layout of `struct mount_attr`, and both outlive the call.
    check(unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &attributes, 32usize) }
        as i32)
    .map(drop)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn check(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
