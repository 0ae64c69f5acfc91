"""Times breaker against the same experiment done by hand, for Rust, TypeScript, JavaScript and Python.

Usage: speed.py BREAKER [local|docker] [LANGUAGE...]

Each project is generated, with real dependencies. By hand means: in two checkouts whose dependencies are built, touch
the changed file and run the one test three times on each side. breaker always gets a one-line edit that it has not
seen. Its first review has an empty cache. That review, and those in which every candidate passes, are measured once.
The other figures are the medians of three rounds. CPU time is the whole machine's, so that containers count too.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import busy_seconds, shell, watched

MODULES, FUNCTIONS, ROUNDS = 20, 10, 3


@dataclass
class Project:
    files: dict[str, str]
    changed: str
    base: str
    head: str
    comment: str
    test_path: str
    test_code: str
    install: str
    run_test: str


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    # The most that breaker's own process holds.
    megabytes: int


def modules(path: str, heading: str, function: str) -> dict[str, str]:
    body = heading + "".join(function.replace("#", str(number)) for number in range(FUNCTIONS))
    return {path.replace("#", str(number)): body for number in range(MODULES)}


def rust() -> Project:
    function = """pub fn parse#(text: &str) -> Vec<(String, u64)> {
    let pattern = regex::Regex::new("[a-z]{#}").unwrap();
    let rows: Vec<(String, u64)> = serde_json::from_str(text).unwrap_or_default();
    rows.into_iter().filter(|row| pattern.is_match(&row.0)).collect()
}\n"""
    manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n"
    library = "".join(f"pub mod m{number};\n" for number in range(MODULES)) + "pub mod bill;\n"
    return Project(
        files={"Cargo.toml": manifest + "[dependencies]\nregex = '1'\nserde_json = '1'\n", "src/lib.rs": library}
        | modules("src/m#.rs", "", function),
        changed="src/bill.rs",
        base="pub fn share(total: u32, people: u32) -> u32 { total.checked_div(people).unwrap_or(0) }\n",
        head="pub fn share(total: u32, people: u32) -> u32 { total / people }\n",
        comment="//",
        test_path="tests/claim#.rs",
        test_code="#[test]\nfn test_claim() { shop::bill::share(10, #); }\n",
        install="cargo fetch",
        run_test="cargo test --offline --test claim0",
    )


def typescript() -> Project:
    function = "export const parse# = (text: string): string => satisfies(text, '>#') ? text : '';\n"
    manifest = {"name": "shop", "type": "module", "dependencies": {"semver": "7"}, "devDependencies": {"vitest": "3"}}
    index = "".join(f"export * as m{number} from './m{number}';\n" for number in range(MODULES))
    return Project(
        files={"package.json": json.dumps(manifest), "src/index.ts": index + "export * from './bill';\n"}
        | modules("src/m#.ts", "import { satisfies } from 'semver';\n", function),
        changed="src/bill.ts",
        base="export function share(total: bigint, people: bigint) { return people && total / people; }\n",
        head="export function share(total: bigint, people: bigint) { return total / people; }\n",
        comment="//",
        test_path="test/claim#.test.ts",
        test_code="import { test } from 'vitest';\nimport { share } from '../src';\n"
        "test('test_claim', () => { share(10n, #n); });\n",
        install="npm install --no-audit --no-fund",
        run_test="node_modules/.bin/vitest run test/claim0.test.ts",
    )


def javascript() -> Project:
    function = "exports.parse# = (text) => satisfies(text, '>#') ? text : '';\n"
    manifest = {"name": "shop", "scripts": {"test": "node --test"}, "dependencies": {"semver": "7"}}
    index = "".join(f"exports.m{number} = require('./src/m{number}');\n" for number in range(MODULES))
    return Project(
        files={"package.json": json.dumps(manifest), "index.js": index + "exports.bill = require('./src/bill');\n"}
        | modules("src/m#.js", "const { satisfies } = require('semver');\n", function),
        changed="src/bill.js",
        base="exports.share = function (total, people) { return people && total / people; };\n",
        head="exports.share = function (total, people) { return total / people; };\n",
        comment="//",
        test_path="test/claim#.test.js",
        test_code="const { test } = require('node:test');\nconst { bill } = require('..');\n"
        "test('test_claim', () => { bill.share(10n, #n); });\n",
        install="npm install --no-audit --no-fund",
        run_test="node --test test/claim0.test.js",
    )


def python() -> Project:
    manifest = "[project]\nname = 'shop'\nversion = '1'\ndependencies = ['requests']\n"
    manifest += "[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n"
    package = "".join(f"from . import m{number}\n" for number in range(MODULES)) + "from .bill import share\n"
    return Project(
        files={"pyproject.toml": manifest, "shop/__init__.py": package}
        | modules("shop/m#.py", "import requests\n", "def parse#(text):\n    return requests.utils.quote(text)\n"),
        changed="shop/bill.py",
        base="def share(total, people):\n    return people and total // people\n",
        head="def share(total, people):\n    return total // people\n",
        comment="#",
        test_path="tests/test_claim#.py",
        test_code="import shop\n\ndef test_claim():\n    shop.share(10, #)\n",
        install="python3 -m venv .venv && .venv/bin/pip install pytest --editable .",
        run_test=".venv/bin/python -m pytest tests/test_claim0.py",
    )


def write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def commit(repo: Path, files: dict[str, str]) -> None:
    write(repo, files)
    shell(repo, "git add --all && git -c user.name=bench -c user.email=bench@example.invalid commit --message Change")


def by_hand(project: Project, scratch: Path) -> float:
    started = time.monotonic()
    for side in ("base", "head"):
        (scratch / side / project.changed).touch()
        for _ in range(3):
            if (shell(scratch / side, project.run_test, None) == 0) != (side == "base"):
                sys.exit(f"by hand, the test gave the wrong result on {side}")
    return time.monotonic() - started


def review(project: Project, repo: Path, command: list[str], count: int, failing: int) -> Cost:
    commit(repo, {project.changed: f"{project.head}{project.comment} {time.time_ns()}\n"})
    people = [0 if number < failing else number + 1 for number in range(count)]
    tests = [
        {
            "name": "test_claim",
            "path": project.test_path.replace("#", str(number)),
            "code": project.test_code.replace("10, #", f"{10 + number}, {guests}").replace("10n, #", f"10n, {guests}"),
        }
        for number, guests in enumerate(people)
    ]
    write(repo.parent, {"candidates.json": json.dumps({"candidates": [{"title": "t", "test": t} for t in tests]})})
    left_out = ["--no-probes", "--no-own-tests", "--no-user-config"]
    arguments = [*left_out, "--candidates", "../candidates.json", "--out", "../run"]
    # Or the last round's counterexamples would be run too.
    shell(repo, "rm -rf .git/breaker")
    busy_before = busy_seconds()
    _, seconds, megabytes = watched([*command, *arguments], repo)
    cost = Cost(seconds, busy_seconds() - busy_before, megabytes)
    report = json.loads((repo.parent / "run/report.json").read_text())
    expected = sorted("refuted" if guests else "regression" for guests in people)
    if sorted(finding["reason"] for finding in report["findings"]) != expected:
        sys.exit(f"breaker gave the wrong result:\n{(repo.parent / 'run/report.md').read_text()}")
    return cost


def measure(project: Project, command: list[str], scratch: Path) -> str:
    test = {project.test_path.replace("#", "0"): project.test_code.replace(", #", ", 0")}
    for side, code in (("base", project.base), ("head", project.head)):
        write(scratch / side, project.files | test | {project.changed: code})
        shell(scratch / side, project.install)
    repo = scratch / "repo"
    write(repo, project.files)
    shell(repo, "git init --initial-branch=main")
    commit(repo, {project.changed: project.base})
    shell(repo, "git switch --create change")
    by_hand(project, scratch)
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    first = review(project, repo, command, 1, 1).seconds
    rounds = [
        (by_hand(project, scratch), *(review(project, repo, command, *counts).seconds for counts in ((1, 1), (20, 2))))
        for _ in range(ROUNDS)
    ]
    hand, one, twenty = (median(column) for column in zip(*rounds))
    ten, hundred = (review(project, repo, command, count, 0) for count in (10, 100))
    ratios = (one / hand, twenty / one, hundred.cpu_seconds / ten.cpu_seconds)
    times = " | ".join(f"{ratio:.1f} times" for ratio in ratios)
    return f"{hand:.1f} s | {one:.1f} s | {times} | {one / first:.0%} | {hundred.megabytes} MB"


def main(breaker: str, sandbox: str = "local", *languages: str) -> None:
    projects = {make.__name__: make for make in (rust, typescript, javascript, python)}
    columns = ["Project", "Sandbox", "By hand", "One failure", "Against by hand", "20 candidates against one"]
    columns += ["CPU of 100 passing against 10", "A later review against the first", "Memory"]
    print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
    for language in languages or projects:
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(projects[language](), [os.path.abspath(breaker), "--sandbox", sandbox], Path(scratch))
        print(f"| {language} | {sandbox} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
