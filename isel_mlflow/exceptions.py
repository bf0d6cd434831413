"""The exception for invalid user input, and the formatting of error messages."""

import re

URI_PASSWORD = re.compile(
    r"(?!(?:(?<=http)|(?<=https))://[^/:@\s]*:\d+[/?#])"  # a port, followed by a path
    r"(://[^/:@\s\[]*:)"
    r"(?:(?!/#/)\S)*@"  # a password may contain / and @, but /#/ starts a route of MLflow's UI
)
SECRET_QUERY_PARAMETER = re.compile(r"(?i)([?&;](password|passwd|pwd|token|secret)=)[^&;\s]+")


class InputError(ValueError):
    """Invalid data or an invalid option. The message is one line that names the cause."""


def format_error(error: BaseException) -> str:
    """Return the type of `error` and the first line of its message."""
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line}"


def redact_secrets(text: str) -> str:
    """Replace the passwords and tokens of all URIs in `text` with asterisks."""
    text = URI_PASSWORD.sub(r"\1***@", text)
    return SECRET_QUERY_PARAMETER.sub(r"\1***", text)
