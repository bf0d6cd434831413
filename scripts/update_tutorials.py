"""Run the tutorials, and rewrite their output and pictures: python scripts/update_tutorials.py

It needs the `test` extra and Chromium. Arguments restrict it to some pages, such as small_tree.md.
"""

import io
import os
import re
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from playwright.sync_api import sync_playwright
from snippets import BLOCK_PATTERN, PROJECT_ROOT, link_project_directories, parse_block, run_snippet

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
# For each tutorial, the pictures of its last report, with the CSS selector of each.
PICTURES = {
    "bad_labels.md": {"report.png": "#verdict"},
    "small_tree.md": {"tutorials/small_tree_rules.png": "#rules-after"},
    "pipeline_step.md": {"tutorials/pipeline_step.png": "#verdict"},
}
VIEWPORT = {"width": 900, "height": 900}
SCALE_FACTOR = 1.5


def update_output_blocks(page_path: Path) -> None:
    """Run the page up to its last output block or picture, and rewrite the output blocks."""
    text = page_path.read_text("utf-8")
    output_ends = [block.end() for block in BLOCK_PATTERN.finditer(text) if block["line_pattern"]]
    end = max(*output_ends, text.rindex("!["))
    namespace: dict[str, Any] = {}
    output_lines: list[str] = []

    def update_block(block: re.Match[str]) -> str:
        for snippet in parse_block(block):
            with redirect_stdout(io.StringIO()) as stdout:
                run_snippet(snippet, namespace)
            output_lines[:] = stdout.getvalue().splitlines(keepends=True)
        if not block["line_pattern"]:
            return block[0]
        lines = [line for line in output_lines if re.search(block["line_pattern"], line)]
        if not lines:
            raise ValueError(f"No output matches {block['line_pattern']!r} in {page_path}.")
        return f"{text[block.start() : block.start('code')]}{''.join(lines)}```"

    page_path.write_text(BLOCK_PATTERN.sub(update_block, text[:end]) + text[end:], "utf-8")


def save_pictures(report_path: Path, selectors: dict[str, str]) -> None:
    """Save a screenshot of each element of the report under its path in docs/."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=VIEWPORT, device_scale_factor=SCALE_FACTOR)
        page.goto(report_path.as_uri())
        for picture_path, selector in selectors.items():
            page.locator(selector).screenshot(path=DOCS_DIRECTORY / picture_path)


def main() -> None:
    for page_name in sys.argv[1:] or PICTURES:
        with TemporaryDirectory() as directory, chdir(directory):
            os.environ["ISEL_HOME"] = directory
            mlflow.set_tracking_uri(f"sqlite:///{directory}/mlflow.db")
            link_project_directories()
            update_output_blocks(DOCS_DIRECTORY / "tutorials" / page_name)
            report_path = max(Path(directory).rglob("report.html"), key=os.path.getmtime)
            save_pictures(report_path, PICTURES[page_name])


if __name__ == "__main__":
    main()
