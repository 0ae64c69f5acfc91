//! The two processes that stand between breaker and a job.
//!
//! The outer one creates the namespaces. Only a child can enter a new process namespace, so it starts the inner one,
//! which is process 1 there: it builds the root, gives up its privileges, starts the job and watches it. When it
//! exits, the kernel kills whatever the job left running.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio, exit};
use std::time::Duration;

use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, send, socket};
use nix::sys::wait::{WaitStatus, wait};
use procfs::process::Process;

use super::{JobReply, JobRequest, privileges, root};
use crate::sandbox::{JobEnding, MEMORY_LIMIT_BYTES};

const OUTER_OFFLINE: &str = "--sandbox-helper=offline";
const OUTER_ONLINE: &str = "--sandbox-helper=online";
const INNER_OF_ROOT: &str = "--sandbox-helper=init-of-root";
const INNER_OF_USER: &str = "--sandbox-helper=init-of-user";

/// Only a control group could enforce the memory limit exactly, and most users cannot create one.
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub(super) fn command(network: bool) -> Command {
    let mut command = own_executable(if network { OUTER_ONLINE } else { OUTER_OFFLINE });
    // Ctrl-C is for breaker alone: a job that it killed would look like a test that crashed.
    command.env_clear().process_group(0);
    command
}

fn own_executable(role: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg(role);
    command
}

/// Never returns if this process was started as a helper. Call it first in `main`, before any thread exists.
pub fn serve_if_helper() {
    let served = match std::env::args_os().nth(1).as_deref().and_then(|role| role.to_str()) {
        Some(role @ (OUTER_OFFLINE | OUTER_ONLINE)) => outer(role == OUTER_ONLINE),
        Some(role @ (INNER_OF_ROOT | INNER_OF_USER)) => inner(role == INNER_OF_ROOT),
        _ => return,
    };
    match served {
        Ok(()) => exit(0),
        Err(error) => reply(&Err(error.to_string())),
    }
}

fn outer(network: bool) -> io::Result<()> {
    let is_root = nix::unistd::geteuid().is_root();
    if !is_root {
        privileges::enter_user_namespace_as(0).map_err(during("creating a user namespace"))?;
    }
    let always =
        CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS;
    let namespaces = if network { always } else { always | CloneFlags::CLONE_NEWNET };
    unshare(namespaces).map_err(during("creating namespaces"))?;
    nix::unistd::sethostname("breaker")?;
    if !network {
        raise_loopback().map_err(during("starting the loopback interface"))?;
    }
    own_executable(if is_root { INNER_OF_ROOT } else { INNER_OF_USER }).status().map(drop)
}

fn inner(is_root: bool) -> io::Result<()> {
    let socket = connection()?;
    socket.set_nonblocking(false)?;
    let mut line = String::new();
    BufReader::new(&socket).read_line(&mut line)?;
    let JobRequest { layout, job } = serde_json::from_str(&line)?;

    root::enter(&layout).map_err(during("mounting the file system"))?;
    privileges::give_up(is_root).map_err(during("giving up privileges"))?;

    let (program, arguments) = job.argv.split_first().ok_or(ErrorKind::InvalidInput)?;
    let env = layout.env.into_iter().chain(job.env);
    let child = match Command::new(program).args(arguments).envs(env).current_dir(job.dir).stdin(Stdio::null()).spawn()
    {
        Ok(child) => child.id() as i32,
        Err(error) => {
            eprintln!("{program}: {error}");
            reply(&Ok(JobEnding::Exited(127)))
        }
    };
    socket.set_read_timeout(Some(MEMORY_CHECK_INTERVAL))?;
    std::thread::Builder::new().spawn(move || watch(socket))?;
    loop {
        match wait()? {
            WaitStatus::Exited(pid, code) if pid.as_raw() == child => reply(&Ok(JobEnding::Exited(code))),
            WaitStatus::Signaled(pid, signal, _) if pid.as_raw() == child => {
                reply(&Ok(JobEnding::Exited(128 + signal as i32)))
            }
            _ => {}
        }
    }
}

/// Ends the sandbox when breaker hangs up or the job outgrows its memory.
fn watch(mut socket: UnixStream) -> ! {
    let is_still_there = |error: io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
    while socket.read(&mut [0]).is_err_and(is_still_there) {
        if is_out_of_memory() {
            reply(&Ok(JobEnding::OutOfMemory));
        }
    }
    exit(0)
}

/// The quick count takes a forked child's memory for its own, though it is still its parent's. The exact one is slow.
fn is_out_of_memory() -> bool {
    let quickly = |process: &Process| {
        process.statm().map_or(0, |memory| memory.resident.saturating_sub(memory.shared) * procfs::page_size())
    };
    let exactly = |process: &Process| {
        process.smaps_rollup().ok()?.memory_map_rollup.0.first()?.extension.map.get("Pss_Anon").copied()
    };
    let processes = || procfs::process::all_processes().into_iter().flatten().flatten();
    processes().map(|it| quickly(&it)).sum::<u64>() > MEMORY_LIMIT_BYTES
        && processes().map(|it| exactly(&it).unwrap_or_else(|| quickly(&it))).sum::<u64>() > MEMORY_LIMIT_BYTES
}

fn connection() -> io::Result<UnixStream> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

fn reply(reply: &JobReply) -> ! {
    if let (Ok(mut socket), Ok(line)) = (connection(), serde_json::to_string(reply)) {
        let _ = socket.write_all((line + "\n").as_bytes());
    }
    exit(0)
}

/// What `ip link set lo up` sends to the kernel.
fn raise_loopback() -> nix::Result<()> {
    use nix::libc::{IFF_UP, NLM_F_REQUEST, RTM_NEWLINK};
    use std::os::fd::AsRawFd;
    const LENGTH: u32 = 32;
    const LOOPBACK_INDEX: u32 = 1;
    let up = (IFF_UP as u32).to_ne_bytes();
    let header =
        [&LENGTH.to_ne_bytes()[..], &RTM_NEWLINK.to_ne_bytes(), &(NLM_F_REQUEST as u16).to_ne_bytes(), &[0; 8]];
    let link = [&[0; 4][..], &LOOPBACK_INDEX.to_ne_bytes(), &up, &up];
    let netlink = socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)?;
    send(netlink.as_raw_fd(), &[header, link].concat().concat(), MsgFlags::empty()).map(drop)
}

fn during<E: std::fmt::Display>(step: &'static str) -> impl Fn(E) -> io::Error {
    move |error| io::Error::other(format!("{step}: {error}"))
}
