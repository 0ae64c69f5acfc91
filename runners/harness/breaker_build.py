"""Builds the source archives that `breaker_fetch` left, without a network.

Given the folder that they are in, it only makes their wheels. With no argument it installs them in its own environment,
building those that have no wheel yet, and prints a line for each package that the environment has to do without.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

WHEELS = Path("/breaker/build/wheels")
MAX_SECONDS = 600
# It sees the standard library and its own tools, as under pip.
BUILD = """
import importlib, os, site, sys
tools, output, name, *folders = sys.argv[1:]
site.addsitedir(tools)
sys.path[:1] = map(os.path.abspath, folders)
module, _, attribute = name.partition(":")
backend = importlib.import_module(module)
(getattr(backend, attribute) if attribute else backend).build_wheel(output)
"""


def wheel_of(source: dict[str, Any], notes: Path) -> Path:
    """A build that failed is tried again, since a header may have been installed. One that ran out of time is not."""
    output: Path = WHEELS / source["archive"]
    if not output.exists():
        WHEELS.mkdir(exist_ok=True)
        # `/tmp` is too small for some builds.
        with tempfile.TemporaryDirectory(dir=WHEELS) as scratch:
            Path(scratch, "wheel").mkdir()
            with contextlib.suppress(subprocess.TimeoutExpired):
                build(source, notes, Path(scratch))
            Path(scratch, "wheel").rename(output)
    for wheel in output.glob("*.whl"):
        return wheel
    raise RuntimeError(f"it took more than {MAX_SECONDS} s; after `breaker clean` it is tried again")


def build(source: dict[str, Any], notes: Path, scratch: Path) -> None:
    shutil.unpack_archive(notes / source["archive"], scratch / "source")
    tools, backend = notes / source["tools"], [source["build-backend"], *source.get("backend-path", [])]
    with open(scratch / "log", "wb") as log:
        done = subprocess.run(
            [sys.executable, "-S", "-c", BUILD, tools, scratch / "wheel", *backend],
            cwd=next(path for path in (scratch / "source").iterdir() if path.is_dir()),
            env={**os.environ, "PYTHONPATH": str(tools), "PATH": f"{tools}/bin:{os.environ['PATH']}"},
            stdout=log,
            stderr=log,
            timeout=MAX_SECONDS,
        )
    if done.returncode != 0:
        raise RuntimeError((scratch / "log").read_text(errors="replace")[-2000:])


def main(only_from: str | None = None) -> None:
    notes = Path(only_from or f"{sys.prefix}/breaker")
    missing = json.loads((notes / "fetched.json").read_bytes())["missing"]
    listing = notes / "sources.json"
    for source in json.loads(listing.read_bytes()) if listing.exists() else []:
        try:
            wheel = wheel_of(source, notes)
            if not only_from:
                from breaker_install import install_wheel

                install_wheel(wheel)
        except Exception as error:
            missing[source["name"]] = f"{source['name']} has no wheel, and could not be built:\n{error}"
    if missing and not only_from:
        (notes / "missing").touch()
        for entry in missing.items():
            print("missing", json.dumps(entry))


if __name__ == "__main__":
    main(*sys.argv[1:])
