"""Makes a project's environment from as many of its requirements as go together. It runs no package's code.

Its arguments are the environment's folder and that of the downloads, and `BREAKER_REQUEST` holds the requirements.
In the environment's folder `breaker` it leaves the source archives, and what `breaker_build` must know.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from breaker_index import NOT_PUBLISHED, Requirement, name_of, plain
from breaker_installers import Broken, Pip, Unsatisfiable, find_uv
from breaker_sources import Source, Sources

# A fetch that cannot get these has no index to speak of.
ESSENTIAL = ["installer", "pytest"]
# Before this, those two and the build back ends lacked what breaker asks of them.
OLDEST_TOOLS = "2023-04-01"


@dataclass
class Wish:
    line: str
    # It only says which version, should something else need the package.
    is_pin: bool = False
    # Whether to say so if it cannot be met.
    is_missed: bool = True


class Selection:
    """The wishes that have been granted so far."""

    def __init__(self, installer: Pip, sources: Sources) -> None:
        self.installer, self.sources = installer, sources
        self.granted: list[Wish] = []
        self.versions: dict[str, str] = {}
        # By name, with the reason.
        self.missing: dict[str, str] = {}

    def grant(self, wishes: list[Wish]) -> None:
        """Grants all, or else all but those that do not go with earlier ones."""
        try:
            self.insist(wishes)
        except Unsatisfiable as complaint:
            if len(wishes) == 1:
                if wishes[0].is_missed:
                    # Tests can read this, and an index's address may hold a credential.
                    why = re.sub(r"\w+://\S+", "an index", str(complaint))[:2000]
                    self.missing[name_of(wishes[0].line)] = f"{wishes[0].line} is not installed:\n{why}"
                return
            # Most often the one to blame is named, and so the rest need not be halved many times.
            words = names_in(complaint)
            named = [at for at, wish in enumerate(wishes) if name_of(wish.line) in words]
            at = named[-1] if 0 < len(named) <= 2 else len(wishes) // 2
            for part in filter(None, [wishes[:at], wishes[at : at + 1], wishes[at + 1 :]]):
                self.grant(part)

    def insist_as_of(self, day: str | None, wishes: list[Wish]) -> None:
        """With the releases of that day, where those will do. An old commit's tests may fail with later ones."""
        installer = self.installer
        # An older release may not work with this Python, which came out late in the year before.
        installer.before = day and max(day, f"{2012 + sys.version_info.minor}-04-01", OLDEST_TOOLS)
        while installer.before:
            try:
                self.insist(wishes)
                installer.before = None
                return
            except Unsatisfiable as complaint:
                named = {name_of(wish.line) for wish in wishes} & names_in(complaint)
                # A dependency of one of those may have had no wheel yet.
                named |= set(re.findall(r"required for `([\w.-]+)`", str(complaint)))
                installer.before = installer.before if named - installer.undated else None
                installer.undated |= named
        self.insist(wishes)

    def insist(self, wishes: list[Wish]) -> None:
        together = self.granted + wishes
        requirements, pins = ([wish.line for wish in together if wish.is_pin == is_pin] for is_pin in (False, True))
        while True:
            try:
                self.versions, self.granted = self.installer.resolve(requirements, pins), together
                return
            except Unsatisfiable as complaint:
                if not self.sources.add_for(str(complaint), requirements + pins):
                    raise

    def wishes(self, lines: list[str], is_pin: bool = False) -> list[Wish]:
        wishes = []
        for text in lines:
            try:
                if line := plain(text):
                    wishes.append(Wish(name_of(line) + str(Requirement(line).specifier) if is_pin else line, is_pin))
            except ValueError as error:
                # An address that names no package is known only by all of it.
                is_named = "://" not in text.partition("@")[0]
                self.missing[name_of(text) if is_named else text] = f"{text} is not installed: {error}"
        return wishes

    def wheels(self) -> dict[str, str]:
        return {name: version for name, version in self.versions.items() if not self.sources.of(name, version)}


def names_in(complaint: Unsatisfiable) -> set[str]:
    return {name_of(word.strip("`(")) for word in str(complaint).split()}


def as_on_base(versions: dict[str, str], wishes: list[Wish]) -> list[Wish]:
    """Head keeps each of base's packages, at base's version unless it asks for another. Base's tests run there too."""
    asked = [(name_of(wish.line), Requirement(wish.line).specifier) for wish in wishes]
    moved = {name for name, allowed in asked if name in versions and not allowed.contains(versions[name], True)}
    same = [Wish(f"{name}=={versions[name]}", is_pin=True, is_missed=False) for name in versions if name not in moved]
    return same + [Wish(name) for name in versions]


def prepare_build(name: str, source: Source, selection: Selection, notes: Path) -> dict[str, Any]:
    """Sources that are built with the same tools share a folder of them."""
    tools = Selection(selection.installer, selection.sources)
    tools.grant(tools.wishes(source.build_system["requires"]))
    # Wheels are kept under these names, and another index may have other tools of the same versions.
    made_of = json.dumps([tools.wheels(), os.environ.get("PIP_INDEX_URL", "").rpartition("@")[2]], sort_keys=True)
    folder = f"tools-{hashlib.sha256(made_of.encode()).hexdigest()}"
    if tools.wheels() and not (notes / folder).exists():
        selection.installer.install(tools.wheels(), f"--target={notes / folder}")
    archive = f"{hashlib.sha256(source.content).hexdigest()}-{source.file_name}"
    (notes / archive).write_bytes(source.content)
    return {**source.build_system, "name": name, "archive": archive, "tools": folder}


def fill(folder: Path, installer: Pip, sources: Sources, request: dict[str, Any], earlier: dict[str, str]) -> None:
    selection = Selection(installer, sources)
    for wish in selection.wishes(request["addresses"]):
        selection.missing[name_of(wish.line)] = f"{wish.line} is not installed: {NOT_PUBLISHED}"
    wishes = selection.wishes(request["requirements"]) + selection.wishes(request["pins"], is_pin=True)
    essential, wishes = selection.wishes(ESSENTIAL), wishes + as_on_base(earlier, wishes)
    try:
        selection.insist_as_of(os.environ.get("BREAKER_AS_OF"), essential + wishes)
    except Unsatisfiable:
        selection.insist(essential)
        selection.grant(wishes)
    installer.install(selection.wheels(), f"--prefix={folder}")

    # It may be there already, since a wheel can hold any file.
    notes = folder / "breaker"
    shutil.rmtree(notes, ignore_errors=True)
    notes.mkdir()
    found = {name: sources.of(name, version) for name, version in sorted(selection.versions.items())}
    builds = [prepare_build(name, source, selection, notes) for name, source in found.items() if source]
    if builds:
        (notes / "sources.json").write_text(json.dumps(builds))
    record = {"request": request, "versions": selection.versions, "missing": selection.missing}
    (notes / "fetched.json").write_text(json.dumps(record))
    if any(wish.is_missed and wish not in selection.granted for wish in wishes):
        (notes / "incomplete").touch()


def main(environment: Path, downloads: Path) -> None:
    request = json.loads(os.environ["BREAKER_REQUEST"])
    # Head starts with a copy of base's.
    record = environment / "breaker/fetched.json"
    earlier = json.loads(record.read_bytes()) if record.exists() else {}
    if earlier.get("request") == request:
        return
    os.chdir(tempfile.mkdtemp())
    os.mkdir("stand-ins")
    venv.create(environment, clear=True, symlinks=True)
    python, filled = environment / "bin/python", environment.with_name("filled")
    sources, pip = Sources(downloads), Pip(python, downloads)
    for installer in filter(None, [find_uv(python, downloads), pip]):
        try:
            shutil.rmtree(filled, ignore_errors=True)
            fill(filled, installer, sources, request, earlier.get("versions", {}))
            break
        except (Broken, Unsatisfiable, OSError) as error:
            if installer is pip:
                sys.exit(str(error))
    shutil.rmtree(environment)
    filled.rename(environment)
    venv.create(environment, symlinks=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
