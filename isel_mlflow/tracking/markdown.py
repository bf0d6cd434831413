"""Escaping for the Markdown descriptions of runs and model versions."""

import re

# An underscore inside a word and ">=" after a word are literal, and MLflow's lists would show
# their escapes as raw text.
SPECIAL_CHARACTER_PATTERN = r"[&<\\`*\[\]#|~$]|(?<!\S )>|>(?!=)|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])"


def escape_markdown(text: str) -> str:
    """Return Markdown that renders `text` literally; multi-line text becomes preformatted."""
    escaped = re.sub(SPECIAL_CHARACTER_PATTERN, lambda match: f"&#{ord(match[0])};", text)
    if "\n" in text:
        return f"<pre>{escaped}</pre>"
    return escaped
