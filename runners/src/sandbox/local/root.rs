//! Builds the sandbox's file system and makes it the only one in sight.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::{FsFlags, statvfs};

use crate::sandbox::system::RootEntry;
use crate::sandbox::{Mount, SandboxLayout, TMPFS_OPTIONS, system};

/// Where the new root is put together: a folder that every system has and from which nothing is mounted.
const STAGE: &str = "/sys";
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom"];
const NONE: Option<&str> = None;

pub(super) fn enter(SandboxLayout { mounts, masked, .. }: &SandboxLayout) -> io::Result<()> {
    umask(Mode::from_bits_truncate(0o022));
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    fresh("tmpfs", STAGE, Some("mode=755"))?;
    std::env::set_current_dir(STAGE)?;
    for (path, entry) in system::empty_root() {
        match entry {
            RootEntry::Dir => fs::create_dir(path)?,
            RootEntry::File(content) => fs::write(path, content)?,
            RootEntry::Link(target) => symlink(target, path)?,
        }
    }
    fresh("proc", "proc", None)?;
    fresh("tmpfs", "tmp", Some(TMPFS_OPTIONS))?;
    add_devices()?;
    let host_mounts = mount_points()?;
    for Mount { source, target, writable, .. } in mounts {
        let staged = Path::new(STAGE).join(target.strip_prefix("/").unwrap_or(target));
        bind(source, &staged)?;
        if !writable {
            // A remount is never recursive, so whatever the host has mounted below needs one of its own.
            let source = source.canonicalize()?;
            let below = host_mounts.iter().filter_map(|point| point.strip_prefix(&source).ok());
            below.filter(|inner| *inner != Path::new("")).try_for_each(|inner| seal(&staged.join(inner)))?;
            seal(&staged)?;
        }
    }
    nix::unistd::pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    std::env::set_current_dir("/")?;
    masked.iter().try_for_each(|folder| mount(Some("tmpfs"), folder, Some("tmpfs"), MsFlags::MS_RDONLY, NONE))?;
    seal(Path::new("/"))
}

fn fresh(file_system: &str, target: &str, options: Option<&str>) -> nix::Result<()> {
    mount(Some(file_system), target, Some(file_system), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, options)
}

fn add_devices() -> io::Result<()> {
    for device in DEVICES {
        bind(&Path::new("/dev").join(device), &Path::new("dev").join(device))?;
    }
    for (name, target) in [("fd", ""), ("stdin", "0"), ("stdout", "1"), ("stderr", "2")] {
        symlink(Path::new("/proc/self/fd").join(target), Path::new("dev").join(name))?;
    }
    fs::create_dir("dev/shm")?;
    Ok(fresh("tmpfs", "dev/shm", Some(TMPFS_OPTIONS))?)
}

fn bind(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(target)?;
    } else if !target.exists() {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        fs::write(target, "")?;
    }
    Ok(mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?)
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let own = procfs::process::Process::new_with_root(Path::new(STAGE).join("proc/1"));
    let mounts = own.and_then(|own| own.mountinfo()).map_err(io::Error::other)?;
    Ok(mounts.into_iter().map(|info| info.mount_point).collect())
}

fn seal(target: &Path) -> io::Result<()> {
    let mut flags =
        MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    // A user namespace may not lift a restriction that the host's mount has.
    flags.set(MsFlags::MS_NOEXEC, statvfs(target)?.flags().contains(FsFlags::ST_NOEXEC));
    Ok(mount(NONE, target, NONE, flags, NONE)?)
}
