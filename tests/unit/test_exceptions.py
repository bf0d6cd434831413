"""Redaction of secrets in error messages."""

import pytest

from isel_mlflow.exceptions import redact_secrets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at postgresql://me:p@ss/w@db:5432/x now", "at postgresql://me:***@db:5432/x now"),
        ("postgresql://db/x?password=pw&a=1", "postgresql://db/x?password=***&a=1"),
        ("http://127.0.0.1:5000/#/runs", "http://127.0.0.1:5000/#/runs"),
        ("http://localhost:5000/#/models/m@champion", "http://localhost:5000/#/models/m@champion"),
        ("https://[::1]:5000/api?model=m@champion", "https://[::1]:5000/api?model=m@champion"),
        ("http://me:123@host:80/#/models/m@a", "http://me:***@host:80/#/models/m@a"),
        ("mysql://me:123/w@db/x", "mysql://me:***@db/x"),
    ],
)
def test_redact_secrets_replaces_only_passwords(text, expected):
    assert redact_secrets(text) == expected
