//! The little of a Linux system that both sandboxes are made of: an empty root, and the host's programs mounted on it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Mount, MountSync, SandboxLayout, inside};
use crate::files::Folder;
use crate::toolchain::Toolchain;
use crate::words::Env;

/// Real folders on older systems and links into `/usr` on newer ones.
const MERGED_FOLDERS: &[&str] = &["bin", "lib", "lib32", "lib64"];
const PROGRAM_PATHS: &[&str] = &["/usr", "/etc/alternatives", "/etc/ld.so.cache"];
/// Every Rust backtrace would unpack the C library's, which takes longer than most tests.
const DEBUG_INFO: &str = "/usr/lib/debug";
const CERTIFICATE_PATHS: &[&str] =
    &["/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"];
const PROXY_VARIABLES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
/// Each package manager has its own name for `SSL_CERT_FILE`.
const CERTIFICATE_VARIABLES: &[&str] =
    &["SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "GIT_SSL_CAINFO"];

#[derive(Debug, Hash)]
pub(super) enum RootEntry {
    Dir,
    File(String),
    Link(PathBuf),
}

/// Everything in the root before anything is mounted on it.
pub(super) fn empty_root() -> Vec<(&'static str, RootEntry)> {
    // `sbin` is a real folder because Docker mounts its init process there.
    let dirs = ["dev", "etc", "proc", "sbin", "tmp", "usr"].map(|name| (name, RootEntry::Dir));
    // Some programs, PostgreSQL among them, refuse a user who has no name.
    let (user, group) = (nix::unistd::geteuid(), nix::unistd::getegid());
    let users =
        format!("root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\nuser:x:{user}:{group}::/tmp:/bin/sh\n");
    let files = [
        ("etc/passwd", users.as_str()),
        ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
        ("etc/hosts", "127.0.0.1 localhost breaker\n::1 localhost\n"),
    ]
    .map(|(path, text)| (path, RootEntry::File(text.to_owned())));
    let links = MERGED_FOLDERS.iter().filter_map(|name| Some((*name, RootEntry::Link(host(name).read_link().ok()?))));
    dirs.into_iter().chain(files).chain(links).collect()
}

fn host(name: &str) -> PathBuf {
    Path::new("/").join(name)
}

pub(super) fn mount_host_programs(layout: &mut SandboxLayout, toolchains: &[Toolchain]) {
    mount_host_paths(layout, MERGED_FOLDERS.iter().map(|name| host(name)).filter(|path| !path.is_symlink()));
    mount_host_paths(layout, PROGRAM_PATHS);
    layout.masked.extend(Some(PathBuf::from(DEBUG_INFO)).filter(|folder| folder.is_dir()));
    mount_host_paths(layout, toolchains.iter().flat_map(|toolchain| &toolchain.mounts));
    // Even with no network, many an HTTP client will not start without them.
    mount_host_paths(layout, CERTIFICATE_PATHS);
    let bins = toolchains.iter().flat_map(|toolchain| {
        let alias = toolchain.alias_folder().map(|folder| inside::harness(&folder));
        alias.into_iter().chain([toolchain.bin.display().to_string()])
    });
    // The system's folders go last, or its Python would hide the one that was asked for.
    let system = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin"].map(Into::into);
    let mut path = bins.filter(|bin| bin != "/usr/bin").chain(system).unique();
    layout.env.push(("PATH".to_owned(), path.join(":")));
}

/// The variables that let a fetch through the user's proxy and trust the user's certificates, which go into `home`.
pub(crate) fn network_settings(home: &Folder) -> std::io::Result<Env> {
    const BUNDLE: &str = "certificates.pem";
    let mut env: Env =
        PROXY_VARIABLES.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect();
    if let Some(bundle) = CERTIFICATE_VARIABLES.iter().find_map(|name| std::fs::read(std::env::var_os(name)?).ok()) {
        home.write(BUNDLE, bundle)?;
        env.extend(CERTIFICATE_VARIABLES.iter().map(|name| (name.to_string(), format!("{}/{BUNDLE}", inside::HOME))));
    }
    Ok(env)
}

/// Mounts, read-only and in the same place, those of the paths that exist.
pub(super) fn mount_host_paths(layout: &mut SandboxLayout, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
    for path in paths {
        let target = path.as_ref().to_owned();
        if let Ok(source) = target.canonicalize()
            && !layout.mounts.iter().any(|mount| mount.target == target)
        {
            layout.mounts.push(Mount { source, target, writable: false, sync: MountSync::Never });
        }
    }
}
