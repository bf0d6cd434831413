"""A local directory of artifacts, with atomic writes."""

import gzip
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.escaping import escape_table, unescape_formulas

FORMAT_VERSION = 3  # of everything stored with a run or a model
COMPRESSION_THRESHOLD_BYTES = 20_000_000


@dataclass(frozen=True)
class ArtifactDirectory:
    """Reads and writes files by their path relative to `root`, which need not exist yet."""

    root: Path

    def get_subdirectory(self, path: str) -> ArtifactDirectory:
        """Return the directory at `path`."""
        return ArtifactDirectory(self.root / path)

    def exists(self, path: str) -> bool:
        """Return True if `path` is a file or a directory."""
        return (self.root / path).exists()

    def read_bytes(self, path: str) -> bytes:
        """Return the content of a file."""
        return (self.root / path).read_bytes()

    def write_bytes(self, path: str, content: bytes) -> None:
        """Write a file atomically, creating its parent directories."""
        destination = self.root / path
        destination.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = destination.with_name(f"{destination.name}.part")
        temporary_path.write_bytes(content)
        temporary_path.replace(destination)

    def write_json(self, path: str, content: dict[str, Any]) -> None:
        """Write a JSON object, adding `FORMAT_VERSION` under the key "format"."""
        self.write_bytes(path, json.dumps({"format": FORMAT_VERSION, **content}, indent=1).encode())

    def read_json(self, path: str) -> dict[str, Any]:
        """Read a file of `write_json`; raise InputError if its format is newer than ours."""
        content = json.loads(self.read_bytes(path))
        if (format_version := content.pop("format")) > FORMAT_VERSION:
            raise InputError(
                f"{path} was written by a newer release of isel_mlflow, in format "
                f"{format_version}; this release reads up to format {FORMAT_VERSION}. "
                "Upgrade isel_mlflow."
            )
        return content

    def write_arrays(self, path: str, arrays: dict[str, Any]) -> None:
        """Write named arrays as an ``.npz`` file."""
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        self.write_bytes(path, buffer.getvalue())

    def read_arrays(self, path: str) -> dict[str, np.ndarray]:
        """Read a file of `write_arrays`."""
        with np.load(self.root / path) as archive:
            return dict(archive)

    def write_table(self, path: str, table: pd.DataFrame) -> None:
        """Write `table` as CSV, without its index and with spreadsheet formulas escaped.

        Above `COMPRESSION_THRESHOLD_BYTES` the file is compressed, and ``.gz`` is added to `path`.
        """
        content = escape_table(table).to_csv(index=False).encode()
        stale_path = f"{path}.gz"
        if len(content) > COMPRESSION_THRESHOLD_BYTES:
            path, stale_path = stale_path, path
            content = gzip.compress(content, compresslevel=1)
        self.write_bytes(path, content)
        (self.root / stale_path).unlink(missing_ok=True)

    def read_table(
        self, path: str, text_columns: tuple[str, ...] = (), exclude_columns: tuple[str, ...] = ()
    ) -> pd.DataFrame:
        """Read a file of `write_table`. `text_columns` are unescaped and skip type inference."""
        if not self.exists(path):
            path = f"{path}.gz"
        table = pd.read_csv(
            self.root / path,
            dtype=dict.fromkeys(text_columns, "str"),
            usecols=lambda column: column not in exclude_columns,
            keep_default_na=False,
            na_values=[""],
        )
        unescaped = {name: unescape_formulas(table[name]) for name in text_columns if name in table}
        return table.assign(**unescaped)
