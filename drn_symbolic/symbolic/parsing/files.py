"""Users' files as bytes, text or arrays."""

import io
import math
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError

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
    if "\0" in text or data.startswith((b"\x89HDF", b"\x80")):
        raise InputError(f"{path} is not a text file. Save it as CSV, as plain text or as .npy.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _matlab_arrays(data: bytes, path: str | Path) -> dict[str, Any]:
    """The numeric variables of a .mat file. Sparse matrices are made dense."""
    import scipy.io  # slow to import
    import scipy.sparse

    numeric = ("double", "single", "sparse", "int", "uint")
    try:
        listed = [entry for entry in scipy.io.whosmat(io.BytesIO(data)) if entry[2].startswith(numeric)]
        if 8 * sum(math.prod(shape) for _, shape, _ in listed) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**20} MB.")
        names = [name for name, _, _ in listed]
        loaded = scipy.io.loadmat(io.BytesIO(data), variable_names=names)
    except InputError:
        raise
    except Exception as reason:  # SciPy raises errors of many kinds for a damaged file, and for version 7.3
        raise InputError(f"{path} cannot be read ({reason}). Save it again with save(..., '-v7').") from None
    if not names:
        raise InputError(f"{path} has no numeric variable. Save the array itself, not a struct or a table.")
    return {
        name: loaded[name].toarray() if scipy.sparse.issparse(loaded[name]) else loaded[name]
        for name in names
    }


def arrays(data: bytes, path: str | Path) -> dict[str, Any] | None:
    """The arrays of an .npy, .npz or .mat file, or None for any other file. Pickles are never loaded."""
    if data.startswith(b"MATLAB ") and data[126:128] in (b"IM", b"MI"):
        return _matlab_arrays(data, path)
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
