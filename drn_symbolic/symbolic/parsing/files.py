"""Users' files as bytes, text or arrays."""

import io
import math
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from ...errors import InputError

MAX_BYTES = 200 * 2**20


def _require_within_limit(size: int, subject: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{subject} the limit of {MAX_BYTES // 2**20} MB.")


def content(path: str | Path) -> bytes:
    """The bytes of a file, or of standard input for `-`."""
    try:
        with (
            nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).expanduser().open("rb") as file
        ):
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", failure)
        raise InputError(f"Cannot read {path}: {reason}. Check the path.") from None
    _require_within_limit(len(data), f"{path} is larger than")
    return data


def decode(data: bytes, path: str | Path) -> str:
    """Text in UTF-8, UTF-16 or Windows' code page, with plain line ends.

    >>> decode("α\\r\\n".encode("utf-16"), "mine.csv")
    'α\\n'
    """
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text or data.startswith((b"\x89HDF", b"\x80")):  # HDF5 and pickle files start so
        raise InputError(f"{path} is not a text file. Save it as CSV, as plain text or as .npy.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _matlab_arrays(data: bytes, path: str | Path) -> dict[str, np.ndarray]:
    """The numeric variables of a .mat file. Sparse matrices are made dense."""
    from scipy.io import loadmat, whosmat  # SciPy is slow to import
    from scipy.sparse import issparse

    numeric = ("double", "single", "sparse", "int", "uint")
    variables = [(name, shape) for name, shape, kind in whosmat(io.BytesIO(data)) if kind.startswith(numeric)]
    if not variables:
        raise InputError(f"{path} has no numeric variable. Save the array itself, not a struct or a table.")
    _require_within_limit(8 * sum(math.prod(shape) for _, shape in variables), f"{path} unpacks to more than")
    loaded = loadmat(io.BytesIO(data), variable_names=[name for name, _ in variables])
    return {name: loaded[name].toarray() if issparse(loaded[name]) else loaded[name] for name, _ in variables}


def _numpy_arrays(data: bytes, path: str | Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz file, or the one array of an .npy file under an empty name."""
    members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
    if not all(member.filename.endswith(".npy") for member in members):
        raise InputError(f"{path} is a workbook or an archive. Save it as CSV.")
    _require_within_limit(sum(member.file_size for member in members), f"{path} unpacks to more than")
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def arrays(data: bytes, path: str | Path) -> dict[str, np.ndarray] | None:
    """The arrays of an .npy, .npz or .mat file, or None for any other file. Pickles are never loaded."""
    if data.startswith(b"MATLAB ") and data[126:128] in (b"IM", b"MI"):
        read, complaint = _matlab_arrays, "cannot be read ({}). Save it again with save(..., '-v7')."
    elif data.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        read, complaint = _numpy_arrays, "is not a plain numeric array (pickles are never loaded): {}"
    else:
        return None
    try:
        return read(data, path)
    except InputError:
        raise
    except Exception as reason:  # a damaged file, or MATLAB's version 7.3, raises errors of many kinds
        raise InputError(f"{path} {complaint.format(reason)}") from None
