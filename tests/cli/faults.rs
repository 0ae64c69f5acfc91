//! A run that is interrupted, let down or not alone gives no wrong result and leaves nothing behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::{Disk, Repo, Server, signal, soon, succeeds, verdict};

const STAGES: [&str; 8] = [
    "record  ",
    "fetching",
    "building both sides",
    "probing with",
    "asking the personas",
    "measuring",
    "test 1 of",
    "asking the Judge",
];
const VERIFY: &str = "--no-probes --candidates ../candidates.json";

/// Returns once it has begun that stage, or a later one.
fn start_until(command: &mut Command, stage: usize) -> Child {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| STAGES[stage..].iter().any(|later| line.contains(later))), "{}", STAGES[stage]);
    child
}

/// The signal is sent as each stage begins, and the run is resumed after each. Returns the ids of those processes.
fn survives(name: &str, exit: Option<i32>, sandbox: &str) -> Vec<u32> {
    let repo = Repo::with_regression();
    // It answers only once `verdict` is there, so that no stage can be the last before the signal comes.
    let judge = format!("'cmd:cd {}; until [ -e verdict ]; do sleep 0.1; done; cat verdict'", repo.beside(""));
    let models = format!("--breaker {} --judge {judge}", repo.author());
    let (before, mut arguments) = (repo.state(), format!("{models} --probe-time 1 --out ../run --sandbox {sandbox}"));
    let stopped = (0..STAGES.len()).map(|stage| {
        let mut child = start_until(&mut repo.command(&arguments), stage);
        signal(&child, name);
        assert_eq!(child.wait().unwrap().code(), exit, "{}", STAGES[stage]);
        assert!(!repo.path().join("../run/report.json").exists() && repo.state() == before);
        arguments = format!("resume ../run --sandbox {sandbox}");
        child.id()
    });
    let stopped = stopped.collect();
    repo.write("../verdict", verdict("defect", "high").to_string());
    repo.breaker(&arguments).exits(1).says("the Judge confirmed 1 true defect");
    assert!(soon(|| !any_process_mentions(&repo.beside(""))));
    stopped
}

/// In its command line, or among its mounts, as a sandboxed one does.
fn any_process_mentions(folder: &str) -> bool {
    let files = fs::read_dir("/proc").unwrap().flatten();
    let mut files = files.flat_map(|process| ["cmdline", "mountinfo"].map(|name| process.path().join(name)));
    files.any(|file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(folder))
}

#[test]
fn ctrl_c_at_every_stage() {
    survives("INT", Some(130), "local");
}

#[test]
fn sigterm_at_every_stage() {
    survives("TERM", Some(143), "local");
}

#[test]
fn kill_9_at_every_stage() {
    survives("KILL", None, "local");
}

#[test]
#[ignore = "needs Docker"]
fn no_container_outlives_a_signal_at_any_stage() {
    // TERM takes the same path as INT.
    let signals = [("INT", Some(130)), ("KILL", None)];
    for process in signals.into_iter().flat_map(|(name, exit)| survives(name, exit, "docker")) {
        let filter = format!("label=breaker.process={process}");
        assert!(soon(
            || succeeds(Command::new("docker").args(["ps", "--all", "--quiet", "--filter", &filter])).is_empty()
        ));
    }
}

#[test]
#[ignore = "needs dockerd and root"]
fn an_engine_that_dies_is_no_result_and_its_leftovers_are_removed() {
    let repo = Repo::with_regression();
    let (state, host) = (repo.beside("engine"), format!("unix://{}", repo.beside("docker.sock")));
    let docker = |arguments: &[&str]| {
        let mut command = Command::new("docker");
        command.env("DOCKER_HOST", &host).args(arguments);
        command
    };
    let start_engine = || {
        // It would take what is left of the last one's helper for a running one.
        let _ = fs::remove_file(format!("{state}-exec-root/containerd/containerd.pid"));
        let mut engine = Command::new("dockerd");
        engine.args([
            "--bridge=none",
            "--iptables=false",
            "--ip6tables=false",
            "--ip-forward=false",
            "--ip-masq=false",
        ]);
        engine.args(["data-root", "exec-root", "pidfile"].map(|part| format!("--{part}={state}-{part}")));
        Server::start(engine.args(["--host", &host]), || docker(&["info"]).output().unwrap().status.success())
    };
    let breaker = |arguments: &str| {
        let mut command = repo.command(&format!("{arguments} --sandbox docker"));
        command.env("DOCKER_HOST", &host);
        command
    };
    let mut arguments = format!("{VERIFY} --judge {} --out ../run", repo.judge("defect", "high"));
    for stage in [2, 5] {
        let engine = start_engine();
        let mut review = start_until(&mut breaker(&arguments), stage);
        drop(engine);
        assert_eq!(review.wait().unwrap().code(), Some(4), "{}", STAGES[stage]);
        assert!(repo.read("../run/report.md").contains("the Docker engine is not usable"));
        arguments = "resume ../run".to_owned();
    }

    let engine = start_engine();
    let image = succeeds(&mut docker(&["images", "--quiet"]));
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap();
    let machine =
        format!("--label=breaker.machine={} {}", succeeds(Command::new("uname").arg("-n")), namespace.display());
    let never_started = |owner: u32| {
        succeeds(&mut docker(&["create", &machine, &format!("--label=breaker.process={owner}"), &image, "cat"]))
    };
    let (_abandoned, in_use) = (never_started(i32::MAX as u32), never_started(std::process::id()));
    repo.run(&mut breaker(&arguments)).exits(1);
    assert_eq!(succeeds(&mut docker(&["ps", "--all", "--quiet", "--no-trunc"])), in_use);
    engine.stop();
    // What the engines that were killed have left.
    Command::new("pkill").args(["-KILL", "--full", &format!("{state}-exec-root")]).status().unwrap();
    for point in ["exec-root/netns/default", "data-root"] {
        while Command::new("umount").arg(format!("{state}-{point}")).output().unwrap().status.success() {}
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_disk_that_fills_up_under_the_record_loses_only_time() {
    let repo = Repo::with_regression();
    let disk = Disk::at(&repo.beside("disk"), "4k");
    let start = format!("{VERIFY} --judge {} --out ../disk/run", repo.judge("defect", "high"));
    let mut refusals = 0;
    // Each attempt records its canaries anew, so the room must grow faster than that.
    for pages in std::iter::successors(Some(1), |pages| Some(pages * 3 / 2 + 1)) {
        disk.resize(&format!("{}k", 4 * pages));
        let has_begun =
            fs::read_to_string(repo.beside("disk/run/journal.jsonl")).is_ok_and(|it| it.contains("proposed"));
        if !has_begun {
            // It would be kept as an earlier run, and use up the new page.
            let _ = fs::remove_dir_all(repo.beside("disk/run"));
        }
        let outcome = repo.breaker(if has_begun { "resume ../disk/run" } else { &start });
        if outcome.code == Some(1) {
            break;
        }
        assert!(matches!(outcome.code, Some(2 | 4)) && pages < 200, "{outcome}");
        outcome.says("No space left on device");
        refusals += 1;
    }
    assert!(refusals > 3, "{refusals}");
    repo.breaker("show ../disk/run").exits(0).says("the Judge confirmed 1 true defect");
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_for_the_copies_is_no_result() {
    let repo = Repo::with_regression();
    let disk = Disk::at(&repo.beside("tmp"), "8k");
    repo.breaker(&format!("{VERIFY} --out ../run")).exits(4).says("No space left on device");
    disk.resize("10m");
    repo.breaker("resume ../run").exits(4).says("has under 256 MiB free");
    disk.resize("1g");
    repo.breaker("resume ../run").exits(3);
}

#[test]
fn a_file_that_git_has_lost_is_not_taken_for_a_missing_one() {
    let repo = Repo::with_regression();
    let id = repo.git("rev-parse main:Cargo.toml");
    fs::remove_file(repo.path().join(format!(".git/objects/{}/{}", &id[..2], &id[2..]))).unwrap();
    repo.breaker(&format!("change --write-only --breaker {}", repo.author())).exits(4).says("git has lost a file");
}

#[test]
fn two_runs_at_once_in_one_repository_do_not_disturb_each_other() {
    let repo = Repo::with_regression();
    repo.write("src/uncommitted.rs", "");
    let start = || repo.command(VERIFY).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!([start(), start()].map(|mut child| child.wait().unwrap().code()), [Some(3); 2]);
    assert_eq!(repo.leftovers(), [""; 0]);
}
