"""Users' files as bytes, text or arrays."""

import io
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MAX_BYTES = 200 * 2**20


def content(path: str | Path) -> bytes:
    """The bytes of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(Path(path).expanduser(), "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as reason:
        raise InputError(
            f"Cannot read {path}: {getattr(reason, 'strerror', reason)}. Check the path."
        ) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    return data


def decode(data: bytes, path: str | Path) -> str:
    """Text in UTF-8, UTF-16 or Windows' code page, with plain line ends.

    >>> decode("α\\r\\n".encode("utf-16"), "mine.csv")
    'α\\n'
    """
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text or data.startswith((b"MATLAB ", b"\x89HDF", b"\x80")):
        raise InputError(f"{path} is not a text file. Save it as CSV, as plain text or as .npy.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def arrays(data: bytes, path: str | Path) -> dict[str, Any] | None:
    """The arrays of an .npy or .npz file, or None for any other file. Pickles are never loaded."""
    if not data.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return None
    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if not all(member.filename.endswith(".npy") for member in members):
                raise InputError(f"{path} is a workbook or an archive. Save it as CSV.")
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**20} MB.")
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as reason:
        raise InputError(
            f"{path} is not a plain numeric array (pickles are never loaded): {reason}"
        ) from None
