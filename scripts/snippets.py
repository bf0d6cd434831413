"""Finds the code blocks of a Markdown page, and runs them as a reader would."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow

from isel_mlflow.cli import main as cli

PROJECT_ROOT = Path(__file__).resolve().parents[1]
REFERENCED_DIRECTORIES = ("benchmarks", "examples")
# A block after <!-- output: PATTERN --> has the output lines of the last snippet that match.
BLOCK_PATTERN = re.compile(
    r"^(?:<!-- output: (?P<line_pattern>.+) -->\n)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)
OUTPUT_LANGUAGES = ("", "text")
RUN_ID_PLACEHOLDER = "ID"


@dataclass(frozen=True)
class Snippet:
    """A block of Python, or one command of a shell block."""

    language: str
    code: str


def parse_block(block: re.Match[str]) -> Iterator[Snippet]:
    """Yield the snippets of a match of `BLOCK_PATTERN`."""
    language, code = block["language"], block["code"]
    if language == "sh":
        commands = code.replace("\\\n", "").splitlines()
        yield from (Snippet(language, command) for command in commands if command)
    elif language not in OUTPUT_LANGUAGES:
        yield Snippet(language, code)


def find_snippets(page_path: Path) -> list[Snippet]:
    """Return the snippets of a page, in order."""
    blocks = BLOCK_PATTERN.finditer(page_path.read_text("utf-8"))
    return [snippet for block in blocks for snippet in parse_block(block)]


def link_project_directories() -> None:
    """Make the paths that snippets use valid in the working directory, as in a checkout."""
    for name in REFERENCED_DIRECTORIES:
        Path(name).symlink_to(PROJECT_ROOT / name)


def run_snippet(snippet: Snippet, namespace: dict[str, Any]) -> None:
    """Run `snippet`, and raise if it fails. Python and `isel` run in this process."""
    if snippet.language == "python":
        exec(snippet.code, namespace)
    elif snippet.language != "sh":
        raise ValueError(f"language must be python or sh; got {snippet.language!r}.")
    elif snippet.code.startswith("isel "):
        _run_isel(snippet.code)
    else:
        print(subprocess.check_output(snippet.code, shell=True, text=True), end="")


def _run_isel(command: str) -> None:
    words = shlex.split(command, comments=True)[1:]
    arguments = [_find_last_selection() if word == RUN_ID_PLACEHOLDER else word for word in words]
    if exit_status := cli.main(arguments):
        raise subprocess.CalledProcessError(exit_status, command)


def _find_last_selection() -> str:
    """Return the id of the newest run that selected rows."""
    return mlflow.search_runs(filter_string="metrics.kept_rows > 0")["run_id"][0]
