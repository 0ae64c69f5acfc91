"""Times breaker on large changes, and on a small change to a large repository.

Usage: growth.py BREAKER

Each repository is generated. "Reading" is from breaker's start until a `cmd:` model has been given the whole of the
first request, with no probes. Every time is the median of three runs, and memory is the most that breaker itself held.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import shell, watched

FUNCTIONS, ROUNDS, MANY_FILES = 6, 3, 50_000
# Each function's name, its caller's and three numbers are filled in. The change edits the three lines with a number.
LANGUAGES = {
    "rust": (
        {"Cargo.toml": "[package]\nname = 'shop'\nversion = '1.0.0'\n", "src/lib.rs": ""},
        "rs",
        "/// Adds up.\npub fn {0}(items: &[u64]) -> u64 {{\n    let mut sum = {2};\n    for item in items {{\n"
        "        sum += item * {2};\n    }}\n    sum + {1}(&items[{2}..])\n}}\n",
    ),
    "typescript": (
        {"package.json": '{"name": "shop"}'},
        "ts",
        "/** Adds up. */\nexport function {0}(items: number[]): number {{\n  let sum = {2};\n"
        "  for (const item of items) {{\n    sum += item * {2};\n  }}\n  return sum + {1}(items.slice({2}));\n}}\n",
    ),
    "python": (
        {"pytest.ini": ""},
        "py",
        "def {0}(items):\n    '''Adds up.'''\n    total = {2}\n    for item in items:\n"
        "        total += item * {2}\n    return total + {1}(items[{2}:])\n\n\n",
    ),
}


def sources(language: str, count: int, number: int) -> dict[str, str]:
    """One function in each file has the name that all the others have too."""
    _, extension, function = LANGUAGES[language]

    def source(file: int) -> str:
        names = ["create", *(f"total_{file}_{own}" for own in range(1, FUNCTIONS))]
        return "".join(function.format(name, names[own - 1], number) for own, name in enumerate(names))

    return {f"src/part{file // 50}/module{file}.{extension}": source(file) for file in range(count)}


def repository(folder: Path, base: dict[str, str], head: dict[str, str]) -> Path:
    """Its branches `main` and `change` are packed, as a clone's are, and neither is checked out."""
    stream = ""
    for branch, files in (("main", base), ("change", head)):
        stream += f"commit refs/heads/{branch}\ncommitter bench <bench@example.invalid> 0 +0000\ndata 6\nChange\n"
        stream += "from refs/heads/main\n" if branch == "change" else ""
        stream += "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    folder.mkdir()
    shell(folder, "git init")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, text=True, check=True)
    return folder


def reading(breaker: str, repo: Path) -> tuple[float, int]:
    asked = repo.with_name("asked")
    asked.unlink(missing_ok=True)
    model = f"cmd:cat >/dev/null; touch {asked}; sleep 600"
    process, seconds, memory = watched(review(breaker, "--breaker", model), repo, asked.exists)
    if not asked.exists():
        sys.exit(f"breaker asked no model, and exited with {process.returncode}")
    process.send_signal(signal.SIGINT)
    process.wait()
    return seconds, memory


def review(breaker: str, *options: str) -> list[str]:
    left_out = ["--no-probes", "--no-own-tests", "--no-user-config"]
    return [breaker, "main..change", "--sandbox", "local", *left_out, *options]


def ending(command: list[str], repo: Path, status: int) -> tuple[float, int]:
    shell(repo, "rm -rf .git/breaker")
    process, seconds, memory = watched(command, repo)
    if process.returncode != status:
        sys.exit(f"{command} exited with {process.returncode}")
    return seconds, memory


def row(work: str, measure: Callable[[], tuple[float, int]], against: tuple[str, float] | None = None) -> float:
    seconds, memory = zip(*(measure() for _ in range(ROUNDS)))
    ratio = f"{median(seconds) / against[1]:.1f} times {against[0]}, {against[1]:.2f} s" if against else ""
    print(f"| {work} | {median(seconds):.2f} s | {max(memory)} MB | {ratio} |", flush=True)
    return float(median(seconds))


def large_change(breaker: str, language: str, scratch: Path) -> None:
    def change(files: int) -> Path:
        base = LANGUAGES[language][0] | sources(language, files, 1)
        return repository(scratch / f"{language}{files}", base, sources(language, files, 2))

    usual, large = change(300), change(3000)
    tenth = median(reading(breaker, usual)[0] for _ in range(ROUNDS))
    lines = 3000 * FUNCTIONS * 6
    row(f"reading 3000 files and {lines} lines of {language}", lambda: reading(breaker, large), ("a tenth", tenth))


def large_repository(breaker: str, scratch: Path) -> None:
    bill = "export function share(total, people) {{\n  return {};\n}}\n"
    base = {"package.json": '{"type": "module"}', "bill.js": bill.format("people && total / people")}
    repo = repository(
        scratch / "large", base | sources("typescript", MANY_FILES, 1), {"bill.js": bill.format("total / people")}
    )
    code = "import { test } from 'node:test';\nimport { share } from './bill.js';\ntest('t', () => share(1n, 0n));\n"
    (scratch / "a.test.js").write_text(code)
    candidates = {"candidates": [{"title": "t", "test": {"name": "t", "path": "a.test.js", "code": code}}]}
    (scratch / "candidates.json").write_text(json.dumps(candidates))

    def by_hand(script: str) -> float:
        return median(ending(["sh", "-c", script], repo, 0)[0] for _ in range(ROUNDS))

    searching = by_hand("git diff main change && git grep -w share change")
    row(
        f"reading one line among {MANY_FILES} files", lambda: reading(breaker, repo), ("git's diff and grep", searching)
    )
    testing = by_hand("""for side in main change; do
        git worktree add --detach ../$side $side && cp ../a.test.js ../$side || exit
        for run in 1 2 3; do (cd ../$side && node --test a.test.js); done
        git worktree remove --force ../$side
    done""")
    verify = review(breaker, "--candidates", "../candidates.json")
    row("verifying a test of it", lambda: ending(verify, repo, 3), ("two worktrees and six runs", testing))


def main(breaker: str) -> None:
    breaker = os.path.abspath(breaker)
    print("| Work | Time | Memory | Against |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for language in LANGUAGES:
            large_change(breaker, language, scratch)
        too_many = repository(scratch / "past", {"a.py": ""}, sources("python", 20_001, 1))
        row("refusing 20001 files", lambda: ending(review(breaker), too_many, 4))
        large_repository(breaker, scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
