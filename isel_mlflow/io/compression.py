"""Opens plain and compressed files, choosing the codec by the file's suffix."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from isel_mlflow.exceptions import InputError

STREAM_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
COMPRESSION_SUFFIXES = (*STREAM_OPENERS, ".zip")
MACOS_METADATA_PREFIX = "__MACOSX/"


def strip_compression_suffix(path: Path) -> Path:
    """Return the file name without a compression suffix: ``a.csv`` for ``data/a.csv.gz``."""
    return Path(path.stem if path.suffix.lower() in COMPRESSION_SUFFIXES else path.name)


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix of the table format: ``.csv`` for ``a.CSV.gz``."""
    return strip_compression_suffix(path).suffix.lower()


def open_binary(path: Path) -> IO[bytes]:
    """Open a plain or compressed file, or the only member of a ZIP archive, for reading."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return STREAM_OPENERS.get(suffix, open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        member_names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not name.startswith(MACOS_METADATA_PREFIX)
        ]
        if len(member_names) != 1:
            raise InputError(
                f"the archive contains {len(member_names)} files; expected 1. Extract the table."
            )
        return archive.open(member_names[0])


def open_text(path: Path, encoding: str) -> IO[str]:
    """Open a plain or compressed file for reading as text, without newline translation."""
    return io.TextIOWrapper(open_binary(path), encoding=encoding, newline="")


def create_text_file(path: Path, encoding: str = "utf-8") -> IO[str]:
    """Open a plain or compressed file for writing as text, without newline translation."""
    opener = STREAM_OPENERS.get(path.suffix.lower(), open)
    return opener(path, "wt", encoding=encoding, newline="")
