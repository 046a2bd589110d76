"""The one place where the bytes of a user's file become text."""

from __future__ import annotations

import errno
from pathlib import Path

LARGEST_FILE = 64 << 20


def read_text(path: Path) -> str:
    """A byte that is not UTF-8 becomes U+FFFD, so that it matters only in a value that we use."""
    with path.open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise OSError(errno.EFBIG, f"it is larger than {LARGEST_FILE >> 20} MB")
    if b"\0" in data:
        raise OSError(errno.EILSEQ, "it has NUL bytes, as UTF-16 and workbooks do. Save it as text or CSV in UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def encoding_hint(message: str) -> str:
    """To add to a message that quotes the file."""
    return " The file is not in UTF-8: save it so." if "\N{REPLACEMENT CHARACTER}" in message else ""
