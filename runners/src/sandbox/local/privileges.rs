//! Turns the helper, and so the job, into a user who can do nothing but compute.

use std::{fs, io};

use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{self, Gid, Uid};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::sandbox::{NOBODY, PROCESS_LIMIT};

/// Calls that reach past namespaces (the user's key ring), undo them, or open much of the kernel to attack.
/// `clone3` hides its flags from a filter; every C library falls back to `clone`.
const REFUSED_CALLS: &[libc::c_long] = &[
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_clone3,
    libc::SYS_setns,
    libc::SYS_unshare,
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];

/// Enters a user namespace in which the current user is called `id`.
pub(super) fn enter_user_namespace_as(id: u32) -> io::Result<()> {
    let (user, group) = (unistd::geteuid(), unistd::getegid());
    unshare(CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{id} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{id} {group} 1"))
}

pub(super) fn give_up(is_root: bool) -> io::Result<()> {
    // Without a terminal, the job cannot type into the user's shell.
    unistd::setsid()?;
    if is_root {
        unistd::setgroups(&[])?;
        unistd::setgid(Gid::from_raw(NOBODY))?;
        unistd::setuid(Uid::from_raw(NOBODY))?;
    } else {
        enter_user_namespace_as(NOBODY)?;
    }
    // Otherwise the job, as the same user, could take the helper's socket and answer in its place.
    nix::sys::prctl::set_dumpable(false)?;
    for (resource, limit) in [(Resource::RLIMIT_NPROC, PROCESS_LIMIT), (Resource::RLIMIT_CORE, 0)] {
        let limit = limit.min(getrlimit(resource)?.1);
        setrlimit(resource, limit, limit)?;
    }
    refuse_calls().map_err(io::Error::other)
}

fn refuse_calls() -> seccompiler::Result<()> {
    let new_user = libc::CLONE_NEWUSER as u64;
    let asks_for_new_user =
        SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::MaskedEq(new_user), new_user)?;
    let clone = (libc::SYS_clone, vec![SeccompRule::new(vec![asks_for_new_user])?]);
    let rules = REFUSED_CALLS.iter().map(|call| (*call, Vec::new())).chain([clone]).collect();
    let unknown_call = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, unknown_call, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
