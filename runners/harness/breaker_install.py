"""Installs the package in the current folder as editable, through its own build back end.

pip does the same, but takes longer to start than most tests take to run.
"""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from installer import install
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile


def main(backend_name: str, *backend_paths: str) -> None:
    sys.path[:0] = map(os.path.abspath, backend_paths)
    module, _, attribute = backend_name.partition(":")
    backend = importlib.import_module(module)
    build = (getattr(backend, attribute) if attribute else backend).build_editable
    with tempfile.TemporaryDirectory() as scratch:
        install_wheel(Path(scratch, build(scratch)))


def install_wheel(path: Path) -> None:
    folders = sysconfig.get_paths() | {"headers": os.path.join(sys.prefix, "include")}
    destination = SchemeDictionaryDestination(folders, sys.executable, "posix", bytecode_optimization_levels=[0])
    with WheelFile.open(path) as wheel:
        # Some dependency may have brought in a published copy, which would be imported first.
        for published in importlib.metadata.distributions(name=wheel.distribution, path=[folders["purelib"]]):
            files = [Path(file.locate()) for file in published.files or []]
            for file in files:
                file.unlink(missing_ok=True)
            # An empty folder would still count as a package.
            for folder in sorted({folder for file in files for folder in file.parents}, reverse=True):
                with contextlib.suppress(OSError):
                    folder.rmdir()
        install(wheel, destination, {})


if __name__ == "__main__":
    main(*sys.argv[1:])
