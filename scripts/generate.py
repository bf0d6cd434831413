"""Write MLproject, conda.yaml and the tables of docs/options.md: python scripts/generate.py

They follow isel_mlflow/options.py and pyproject.toml, and a test fails while they are stale.
"""

import re
import textwrap
import tomllib
from pathlib import Path

from isel_mlflow.option_kinds import Choice, Location, Names, SecretUrl
from isel_mlflow.options import COMMANDS, GROUPS, TUNED, Command, Option

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "# Written by scripts/generate.py; edit {source} instead."
WIDTH = 100
# A table of docs/options.md follows a comment that names its groups, or says "commands".
TABLE = re.compile(r"(<!-- generated: ([\w ]+) -->\n)(?:\|.*\n)*")


def _entry_point(name: str, command: Command) -> list[str]:
    options = [option for option in command.options if not isinstance(option.kind, SecretUrl)]
    lines = [f"  {name}:", "    parameters:"]
    for option in options:
        kind = "path" if isinstance(option.kind, Location) else "string"
        default = "" if option.name in TUNED else option.write(option.default)
        lines.append(f'      {option.name}: {{type: {kind}, default: "{default}"}}')
    flags = " ".join(f"{option.flag}={{{option.name}}}" for option in options)
    indent = " " * 6
    wrapped = textwrap.wrap(flags, WIDTH - len(indent), break_on_hyphens=False)
    lines += ["    command: >-", f"{indent}python -m isel_mlflow {name}"]
    return lines + [indent + line for line in wrapped]


def _mlproject() -> list[str]:
    lines = [
        NOTICE.format(source="isel_mlflow/options.py"),
        "name: isel_mlflow",
        "conda_env: conda.yaml",
        "",
        "# An empty value means the option's own default; `isel COMMAND --help` describes each.",
        "entry_points:",
    ]
    for name, command in COMMANDS.items():
        lines += _entry_point(name, command)
    return lines


def _conda() -> list[str]:
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    python = pyproject["project"]["requires-python"].removeprefix(">=")
    lists = pyproject["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    # This environment is the project's own, so it can have the small XGBoost without GPU libraries.
    requirements = lists["dependencies"] + lists["xgboost-cpu"]
    return [
        NOTICE.format(source="pyproject.toml"),
        "name: isel_mlflow",
        "channels:",
        "  - conda-forge",
        "dependencies:",
        f"  - python={python}",
        "  - pip",
        "  - pip:",
        *(f"      - {requirement}" for requirement in requirements),
    ]


def _option_row(option: Option) -> str:
    default = option.write(option.default)
    shown = f"`{default}`" if default else option.unset or "none"
    meaning = option.help
    if isinstance(option.kind, Choice):
        meaning += f" One of `{'`, `'.join(option.kind.words)}`."
    if isinstance(option.kind, Names):
        meaning += " A list."
    return f"| `{option.name}` | {shown} | {meaning} |"


def _table(found: re.Match[str]) -> str:
    comment, subjects = found.groups()
    if subjects == "commands":
        lines = ["| Command | What it does |", "|---|---|"]
        lines += [f"| `{name}` | {command.summary} |" for name, command in COMMANDS.items()]
    else:
        lines = ["| Option | Default | Meaning |", "|---|---|---|"]
        for group in subjects.split():
            lines += [_option_row(option) for option in GROUPS[group].declared()]
    return comment + _text(lines)


def _text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    """Give what each generated file should hold."""
    manual = ROOT / "docs/options.md"
    return {
        ROOT / "MLproject": _text(_mlproject()),
        ROOT / "conda.yaml": _text(_conda()),
        manual: TABLE.sub(_table, manual.read_text("utf-8")),
    }


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, "utf-8", newline="\n")
