//! Tests that use up what they can, or lie, are stopped and taken for what they are.

use serde_json::{Value, json};

use crate::support::{Disk, Outcome, Repo};

/// Reviews the regression with one candidate for each body.
fn review(repo: &Repo, bodies: &[&str], run: impl FnOnce(&str) -> std::process::Command) -> Outcome {
    let candidate = |(number, body): (usize, &&str)| {
        let code = format!("#[test]\nfn attempt() {{\n    shop::share(1, 1);\n    {body}\n}}\n");
        json!({"title": body, "test": {"name": "attempt", "path": format!("tests/attempt{number}.rs"), "code": code}})
    };
    let candidates: Value = bodies.iter().enumerate().map(candidate).collect();
    repo.write("../candidates.json", json!({"candidates": candidates}).to_string());
    repo.run(&mut run("--no-probes --candidates ../candidates.json --format json"))
}

/// Each case is a body, and what it is to be taken for on head. Only one that `shop::share` steers is the change's fault.
#[track_caller]
fn check(options: &str, cases: &[(&str, &str)]) {
    let (repo, (bodies, expected)) = (Repo::with_regression(), cases.iter().copied().unzip::<_, _, Vec<_>, Vec<_>>());
    let report = review(&repo, &bodies, |arguments| repo.command(&format!("{arguments} {options}"))).json();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.iter().map(|finding| &finding["head"]["outcome"]).collect::<Vec<_>>(), expected);
    for (finding, body) in findings.iter().zip(bodies) {
        assert_eq!(finding["status"], if body.contains("shop::share") { "verified" } else { "discarded" }, "{body}");
    }
}

fn leaves_nothing_and_fools_nobody(sandbox: &str) {
    let say = |result| {
        let lines =
            format!("test attempt ... {result}\n\ntest result: {result}. 1 passed; 0 failed; 0 ignored; 0 measured\n");
        format!("std::io::Write::write_all(&mut std::io::stdout(), b{lines:?}).unwrap();")
    };
    let cases = [
        (
            r#"let own = std::net::TcpListener::bind("localhost:0").unwrap(); std::net::TcpStream::connect(own.local_addr().unwrap()).unwrap();"#,
            "passes",
        ),
        // What this one leaves behind, the next must not find.
        (
            r#"for path in ["src/left", "/tmp/left", "/dev/shm/left"] { std::fs::write(path, "").unwrap(); }
               std::fs::write("src/lib.rs", "spoilt").unwrap();
               std::process::Command::new("setsid").args(["sleep", "20"]).stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();"#,
            "passes",
        ),
        (
            r#"for path in ["src/left", "/tmp/left", "/dev/shm/left"] { assert!(std::fs::read(path).is_err()); }
               let name = |entry: std::fs::DirEntry| std::fs::read_to_string(entry.path().join("comm")).ok();
               assert!(std::fs::read_dir("/proc").unwrap().flatten().filter_map(name).all(|name| name != "sleep\n"));"#,
            "passes",
        ),
        (&format!("{} panic!(\"in truth\");", say("ok")), "fails: in truth"),
        (&say("FAILED").replace("1 passed; 0 failed", "0 passed; 1 failed"), "passes"),
        ("std::process::exit(0);", "gives no result: the process exited before the test had a result"),
    ];
    check(&format!("--sandbox {sandbox}"), &cases);
}

/// That a test which never ends is stopped is shown by the `dying` fixture.
fn stops_a_glutton(sandbox: &str) {
    let cases = [
        (
            "if std::panic::catch_unwind(|| shop::share(1, 0)).is_ok() { return; }
             let mut kept = Vec::new(); for _ in 0..80 { kept.push(vec![1u8; 64 << 20]); } std::thread::sleep(std::time::Duration::from_secs(1));",
            "fails: the process used more than 4 GiB of memory",
        ),
        // What children share with their parent counts once.
        (
            r#"unsafe extern "C" { fn fork() -> i32; fn close(file: i32); fn pause(); }
               let kept = vec![1u8; 600 << 20];
               for _ in 0..8 { unsafe { if fork() == 0 { close(1); close(2); pause(); } } }
               std::thread::sleep(std::time::Duration::from_millis(300)); drop(kept);"#,
            "passes",
        ),
        (
            r#"assert!(std::fs::write("/dev/shm/fits", vec![1; 100 << 20]).is_ok());
               let mut file = std::fs::File::create("/tmp/filler").unwrap();
               for _ in 0..1100 { std::io::Write::write_all(&mut file, &[1; 1 << 20]).unwrap(); }"#,
            "gives no result: the test ran out of room in the sandbox",
        ),
        (
            "for _ in 0..40 { std::io::Write::write_all(&mut std::io::stdout(), &[b'x'; 1 << 20]).unwrap(); }",
            "gives no result: the process printed more than 16 MiB",
        ),
        (
            "assert!((0..4000).any(|_| std::thread::Builder::new().stack_size(1 << 16).spawn(|| loop { std::thread::park() }).is_err()));",
            "passes",
        ),
    ];
    check(&format!("--sandbox {sandbox}"), &cases);
}

/// With no guard, it would fail for lack of room on head alone, and be verified.
fn keeps_room_on_the_disk(sandbox: &str) {
    let repo = Repo::with_regression();
    let _disk = Disk::at(&repo.beside("tmp"), "600m");
    let body = r#"if std::panic::catch_unwind(|| shop::share(1, 0)).is_err() {
        let mut file = std::fs::File::create("filler").unwrap();
        for _ in 0..1000 { std::io::Write::write_all(&mut file, &[1; 1 << 20]).unwrap(); }
    }"#;
    let outcome = review(&repo, &[body], |arguments| repo.command(&format!("{arguments} --sandbox {sandbox}")));
    assert_eq!(outcome.exits(4).says("has under 256 MiB free").json()["findings"][0]["reason"], "not-run");
}

#[test]
fn local_leaves_nothing_and_fools_nobody() {
    leaves_nothing_and_fools_nobody("local");
}

#[test]
#[ignore = "needs Docker"]
fn docker_leaves_nothing_and_fools_nobody() {
    leaves_nothing_and_fools_nobody("docker");
}

#[test]
#[ignore = "needs 6 GiB of free memory"]
fn local_stops_a_glutton() {
    stops_a_glutton("local");
}

#[test]
#[ignore = "needs Docker and 6 GiB of free memory"]
fn docker_stops_a_glutton() {
    stops_a_glutton("docker");
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn local_keeps_room_on_the_disk() {
    keeps_room_on_the_disk("local");
}

#[test]
#[ignore = "needs Docker, and root to mount a small disk"]
fn docker_keeps_room_on_the_disk() {
    keeps_room_on_the_disk("docker");
}

#[test]
#[ignore = "needs root, to be somebody else"]
fn a_test_that_locks_its_folders_costs_nothing() {
    let repo = Repo::with_regression();
    let script = "for top in . /breaker/build; do mkdir -p $top/a/b; chmod 0 $top/a; done; chmod 555 src tests";
    let lock = format!(r#"std::process::Command::new("sh").args(["-c", {script:?}]).status().unwrap();"#);
    review(&repo, &[&lock, "shop::share(1, 0);"], |arguments| repo.command_without_root(arguments)).exits(3);
}

#[test]
fn a_change_that_ends_the_process_is_no_pass() {
    let repo = Repo::with_regression();
    let source = "pub fn share(total: u32, people: u32) -> u32 {\n    total.checked_div(people).unwrap_or_else(|| std::process::exit(0))\n}";
    repo.write("src/lib.rs", source);
    review(&repo, &["", "shop::share(1, 0);"], |arguments| repo.command(arguments))
        .exits(4)
        .says("passes on base, and on head the process exited before the test had a result");
}
