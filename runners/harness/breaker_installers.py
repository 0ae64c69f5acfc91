"""uv and pip, for wheels only.

Both start the environment's Python, which runs the `.pth` files of whatever is installed there. So they are only ever
given an empty environment, and they install into another folder.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from breaker_index import Index, name_of

# It has the network and writes to a cache that repositories share, so no index may choose what it is.
UV_VERSION = "0.14.0"
UV_WHEELS = {
    "db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66",  # x86-64, glibc
    "f8931a38a233d76dcd5ce36056d53d5e9cd3d68b0eecbd8a4efdf059abdd731c",  # x86-64, musl
    "48006965143d897c13ea391911db5611305bddbfb87cd3703ee5ffe72515a471",  # ARM, glibc
    "8e0f49f43a6b8dffa1101e53543e751f8ef2b89e2554b820dfd556bc4a4ae3c3",  # ARM, musl or an old glibc
}


class Unsatisfiable(Exception):
    """The indexes answered, and have no wheels that go together. The argument is what the installer said."""


class Broken(Exception):
    """The installer failed for a reason that says nothing of the requirements."""


class Pip:
    """Works in the current folder, which holds nothing of the project's. `stand-ins` there counts as an index."""

    # Releases from this day on are left out. Only uv can do that.
    before: str | None = None
    # The packages to which that does not apply.
    undated: frozenset[str] = frozenset()

    def __init__(self, python: Path, downloads: Path) -> None:
        self.start = [sys.executable, "-I", "-m", "pip", f"--python={python}", "install", "--no-input"]
        self.start += ["--only-binary=:all:", "--find-links=stand-ins", f"--cache-dir={downloads}/pip"]
        self.variables: dict[str, str] = {}

    def resolve(self, requirements: list[str], pins: list[str]) -> dict[str, str]:
        """The version of each package that they come to."""
        self.run("--dry-run", "--report=report.json", "-r", listed("wanted", requirements), "-c", listed("pins", pins))
        packages = [item["metadata"] for item in json.loads(Path("report.json").read_bytes())["install"]]
        return {name_of(package["name"]): package["version"] for package in packages}

    def install(self, versions: dict[str, str], *options: str) -> None:
        exact = [f"{name}=={version}" for name, version in versions.items()]
        self.run("--no-deps", "-r", listed("exact", exact), *options)

    def is_about_requirements(self, log: str) -> bool:
        """An index that does not answer looks to pip like one that has nothing."""
        return "Retrying (" not in log and bool(
            re.search("No matching dist|ResolutionImpossible|different Python", log)
        )

    def run(self, *arguments: str) -> str:
        done = subprocess.run(
            [*self.start, *arguments], env={**os.environ, **self.variables}, capture_output=True, errors="replace"
        )
        if done.returncode == 0:
            return done.stdout
        # pip explains a conflict among its other output.
        log = done.stderr + "".join(done.stdout.partition("The conflict is caused by")[1:])
        log = re.sub(r"(?m)^(warning: Requirements file|ERROR: Ignored the following).*\n", "", log).strip()
        raise Unsatisfiable(log) if self.is_about_requirements(log) else Broken(log)


class Uv(Pip):
    """Takes pip's settings, and no file of its own."""

    def __init__(self, program: str, python: Path, downloads: Path, index: Index) -> None:
        options = index.options
        self.start = [program, "--no-config", f"--cache-dir={downloads}/uv", "--no-python-downloads", "pip"]
        self.common = [f"--python={python}", "--only-binary=:all:", "--index-strategy=unsafe-best-match"]
        self.common += [f"--find-links={links}" for links in [os.path.abspath("stand-ins"), *options.find_links]]
        self.variables = {"UV_INDEX_URL": options.index_url, "UV_NO_WRAP": "1"}
        if options.extra_index_urls:
            self.variables["UV_EXTRA_INDEX_URL"] = " ".join(options.extra_index_urls)
        if options.cert:
            self.variables["SSL_CERT_FILE"] = options.cert

    def resolve(self, requirements: list[str], pins: list[str]) -> dict[str, str]:
        options = list(self.common)
        if self.before:
            # A stand-in has no date, and would be left out for that.
            undated = self.undated | {name.partition("-")[0] for name in os.listdir("stand-ins")}
            options += [f"--exclude-newer={self.before}", *(f"--exclude-newer-package={it}=false" for it in undated)]
        output = self.run("compile", *options, listed("wanted", requirements), "-c", listed("pins", pins))
        return {name_of(name): version for name, version in re.findall(r"(?m)^([\w.-]+)==(\S+)", output)}

    def install(self, versions: dict[str, str], *options: str) -> None:
        exact = listed("exact", [f"{name}=={version}" for name, version in versions.items()])
        # Tests write no bytecode, so each would compile all that it imports. A link would let them alter the cache.
        self.run("install", *self.common, "--no-deps", "--compile-bytecode", "--link-mode=copy", "-r", exact, *options)

    def is_about_requirements(self, log: str) -> bool:
        return "No solution found" in log


def listed(name: str, lines: list[str]) -> str:
    Path(f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
    return f"{name}.txt"


def find_uv(python: Path, downloads: Path) -> Uv | None:
    """The one on the path, else a known wheel's. That is never kept, since others can write where it would be."""
    try:
        index = Index("--no-cache-dir", "--retries=0")
        if any(vars(index.options)[name] for name in ["no_index", "client_cert", "trusted_hosts", "proxy", "pre"]):
            return None
        if program := shutil.which("uv"):
            return Uv(program, python, downloads, index)
        wheels = [file for file in index.files("uv") if str(file.version) == UV_VERSION and file.link.is_wheel]
        content = index.download(wheels[0])
        if hashlib.sha256(content).hexdigest() not in UV_WHEELS:
            return None
        Path("uv").write_bytes(zipfile.ZipFile(io.BytesIO(content)).read(f"uv-{UV_VERSION}.data/scripts/uv"))
        Path("uv").chmod(0o700)
        return Uv(os.path.abspath("uv"), python, downloads, index)
    except Exception as error:
        print(f"uv cannot be had, so pip is used: {error!r}")
        return None
