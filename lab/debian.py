"""Debian's packages, unpacked rather than installed, since installing them starts or enables their services."""

from collections.abc import Sequence
from pathlib import Path

from lab.process import LabError, run


def unpack_packages(packages: Sequence[str], folder: Path) -> None:
    download = ("apt-get", "-o", "APT::Sandbox::User=root", "download", *packages)
    try:
        run(*download, cwd=folder)
    except LabError:
        run("apt-get", "update")
        run(*download, cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
