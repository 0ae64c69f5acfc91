"""Asks the package indexes for files, without installing or running any.

pip has no command for that: `pip download` runs a source archive's `setup.py`. So its library is used, which knows
every setting, credential and certificate that the user has given to pip.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import re
from typing import Any

# Those of the pip that is at hand, whose version we do not choose.
Requirement = importlib.import_module("pip._vendor.packaging.requirements").Requirement
Version = importlib.import_module("pip._vendor.packaging.version").Version
NOT_PUBLISHED = "only a package from an index can be"


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def plain(text: str) -> str | None:
    """The requirement without its marker, or `None` if that does not hold here.

    Anything but a name and versions is a `ValueError`, since an installer would build a path or an address.
    """
    requirement = Requirement(text)
    if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
        return None
    requirement.marker = None
    line = str(requirement)
    if not re.fullmatch(r"[\w.,<>=!~*+\[\]-]+", line) or re.search(r"(?i)\.(zip|tar|t[gbxl]z|whl)\b", line):
        raise ValueError(NOT_PUBLISHED)
    return line


class Index:
    def __init__(self, *arguments: str) -> None:
        command = importlib.import_module("pip._internal.commands").create_command("download")
        self.options, _ = command.parse_args(["--no-input", *arguments])
        self.session = command._build_session(self.options)
        self.finder = command._build_package_finder(self.options, self.session)

    def files(self, name: str) -> list[Any]:
        """Those that suit this Python, the oldest first. Each has a `version` and a `link`."""
        files = []
        for file in self.finder.find_all_candidates(name):
            # An older pip also lists files with such names as `0.6.linux-i686`.
            with contextlib.suppress(ValueError):
                files.append((Version(str(file.version)), file))
        return [file for _, file in sorted(files, key=lambda pair: pair[0])]

    def download(self, file: Any) -> bytes:
        link = file.link
        # Some servers call an archive's own compression an encoding, which would be undone.
        response = self.session.get(link.url_without_fragment, headers={"Accept-Encoding": "identity"}, stream=True)
        response.raise_for_status()
        content: bytes = response.raw.read()
        if link.hash and hashlib.new(link.hash_name, content).hexdigest() != link.hash:
            raise OSError(f"{link.filename} is not what the index says it is")
        return content
