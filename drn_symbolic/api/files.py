"""Writing output files whole or not at all, and never over an input."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import InputError


def _refusal(path: Path, reason: object) -> InputError:
    return InputError(
        f"Cannot write {path}: {getattr(reason, 'strerror', None) or reason}. Choose another place."
    )


def check_writable(
    paths: Iterable[Path], inputs: Iterable[str | Path] = (), make_folders: bool = False
) -> None:
    """Refuse before any work is done. With `make_folders`, `write` will create missing folders."""
    taken = [Path(path).expanduser() for path in inputs]
    for path in paths:
        try:
            if any(
                path.resolve() == other.resolve()
                or (path.exists() and other.exists() and path.samefile(other))
                for other in taken
            ):
                raise _refusal(path, "this command also reads or writes that file")
            if path.is_dir():
                raise _refusal(path, "it is a folder")
            if not path.exists() or path.is_file():
                folder = next(p for p in path.resolve().parents if p.exists() or not make_folders)
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as reason:
            raise _refusal(path, reason) from None
        taken.append(path)


def write(files: Mapping[Path, str | bytes]) -> None:
    """Every file is written beside its place first, and moved there once all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            data = (
                content
                if isinstance(content, bytes)
                else (content.rstrip("\n") + "\n").encode(errors="replace")
            )
            if path.exists() and not path.is_file():
                path.write_bytes(data)  # a device or a pipe must not be replaced
                continue
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{os.getpid()}.{len(drafts)}.drn-draft")
            drafts[path].write_bytes(data)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as reason:
        raise _refusal(path, reason) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
