"""Downloads the packages that have no wheel, and reads what they need without running them.

An installer is given a stand-in for each: a wheel that holds only the name, the version and the dependencies.
"""

from __future__ import annotations

import contextlib
import email
import importlib
import io
import re
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breaker_index import Index, Requirement, Version, name_of, plain

REQUIREMENT = r"[\w.-]+(?:\[[\w,.-]*\])?(?:\{[^}]*\})?(?:,? ?[<>=!~]=?[\w.*+!]+)*"
# How pip and uv name what they looked for.
COMPLAINT = re.compile(
    rf"(?:distribution found for|depends? on|you require|user requested(?: \(constraint\))?) (?!one of)({REQUIREMENT})"
    rf"|({REQUIREMENT}) ha(?:s|ve) no (?:usable )?wheels"
)
MANIFESTS = re.compile(r"[^/]+/(PKG-INFO|pyproject\.toml|setup\.py|(?:\w+/)?[^/]+\.egg-info/requires\.txt)")


@dataclass
class Source:
    file_name: str
    content: bytes
    # As in `pyproject.toml`.
    build_system: dict[str, Any]


class Sources:
    def __init__(self, downloads: Path) -> None:
        self.downloads = downloads
        self.index: Index | None = None
        # By name and version.
        self.found: dict[tuple[str, str], Source] = {}

    def add_for(self, complaint: str, wanted: list[str]) -> bool:
        """Adds a stand-in for each requirement in the complaint that only a source meets. Says if there was one."""
        before = len(self.found)
        for first, second in dict.fromkeys(COMPLAINT.findall(" ".join(complaint.split()))):
            line = re.sub(r"\{.*\}", "", first or second).rstrip(".")
            with contextlib.suppress(ValueError, tarfile.TarError, zipfile.BadZipFile):
                self.add([line, *(other for other in wanted if name_of(other) == name_of(line))])
        return len(self.found) > before

    def add(self, requirements: list[str]) -> None:
        name = name_of(requirements[0])
        self.index = self.index or Index(f"--cache-dir={self.downloads}/pip")
        ranges = [Requirement(line).specifier for line in requirements]
        is_exact = any("==" in line for line in requirements)
        files = [
            file
            for file in self.index.files(name)
            if all(versions.contains(str(file.version), prereleases=is_exact) for versions in ranges)
            and (is_exact or not file.link.is_yanked)
        ]
        if not files or any(file.link.is_wheel or (name, str(file.version)) in self.found for file in files):
            return
        version, file_name, content = str(files[-1].version), files[-1].link.filename, self.index.download(files[-1])
        texts = manifests_in(content)
        write_stand_in(name, version, texts)
        self.found[name, version] = Source(Path(file_name).name, content, build_system(texts))

    def of(self, name: str, version: str) -> Source | None:
        alike = (it for (own, its), it in self.found.items() if own == name and Version(its) == Version(version))
        return next(alike, None)


def manifests_in(content: bytes) -> dict[str, str]:
    """By their files' names."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            found = {path: zipped.read(path) for path in zipped.namelist() if MANIFESTS.fullmatch(path)}
    else:
        with tarfile.open(fileobj=io.BytesIO(content)) as tarred:
            files = {it.name: tarred.extractfile(it) for it in tarred if it.isfile() and MANIFESTS.fullmatch(it.name)}
            found = {path: file.read() for path, file in files.items() if file}
    return {Path(path).name: data.decode("utf-8-sig", "replace") for path, data in found.items()}


def write_stand_in(name: str, version: str, texts: dict[str, str]) -> None:
    declared = email.message_from_string(texts.get("PKG-INFO", "")).get_all("Requires-Dist")
    needs = [Requirement(line) for line in declared or in_egg_info(texts.get("requires.txt", ""))]
    # An installer would build an address, with the network on.
    lines = [str(need) for need in needs if not need.url and plain(f"{need.name}{need.specifier}")]
    # A line break in a marker would start a requirement of its own.
    lines = [line for line in lines if line.isprintable() and not Requirement(line).url]
    extras = {extra for line in lines for extra in re.findall(r'extra == "([\w.-]+)"', line)}
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Provides-Extra: {extra}" for extra in extras] + [f"Requires-Dist: {line}" for line in lines]
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(f"stand-ins/{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata) + "\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


def in_egg_info(text: str) -> list[str]:
    """Its sections are called `[EXTRA:MARKER]`."""
    lines: list[str] = []
    conditions: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            conditions = [f"extra == '{extra}'"] * bool(extra) + [f"({marker})"] * bool(marker)
        else:
            lines.append(f"{line} ; {' and '.join(conditions)}" if conditions else line)
    return lines


def build_system(texts: dict[str, str]) -> dict[str, Any]:
    toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    declared = toml.loads(texts.get("pyproject.toml", "")).get("build-system", {})
    system = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__", **declared}
    # setuptools would download these when it runs.
    listed = re.search(r"""setup_requires\s*=\s*\[((?:\s*(?:"[^"]*"|'[^']*'),?)*)""", texts.get("setup.py", ""))
    system["requires"] += [text for _, text in re.findall(r"""(["'])(.*?)\1""", listed[1] if listed else "")]
    return system
