"""Size limits for tables, so that oversized input raises an error before memory runs out."""

from isel_mlflow.exceptions import InputError

SIZE_LIMITS = {
    "rows": 20_000_000,
    "features": 50_000,
    "cells": 500_000_000,
    "classes": 1000,
    "bytes": 3_000_000_000,
    "bytes_in_a_line": 5_000_000,
    "characters_in_a_cell": 500_000,
}


def describe_exceeded_limit(limit_name: str) -> str:
    """Return the error message for a table that exceeds ``SIZE_LIMITS[limit_name]``."""
    unit = limit_name.replace("_", " ")
    return f"The table has more than {SIZE_LIMITS[limit_name]:,} {unit}, which is the limit."


def check_size(**sizes: int) -> None:
    """Raise InputError if any of `sizes` exceeds the entry of `SIZE_LIMITS` with its name."""
    for limit_name, size in sizes.items():
        if size > SIZE_LIMITS[limit_name]:
            raise InputError(describe_exceeded_limit(limit_name))
