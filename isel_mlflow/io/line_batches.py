"""Groups lines into batches, for the formats that have one record per line and no header."""

from collections.abc import Iterable, Iterator

from isel_mlflow.io.table import NumberedLine

MAX_BATCH_CHARACTERS = 4_000_000


def generate_line_batches(lines: Iterable[NumberedLine]) -> Iterator[dict[int, str]]:
    """Yield stripped lines by line number, without blank lines and ``#`` comments."""
    batch: dict[int, str] = {}
    character_count = 0
    for line_number, line in lines:
        content = line.strip()
        if content and not content.startswith("#"):
            batch[line_number] = content
            character_count += len(line)
        if character_count >= MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = {}, 0
    if batch:
        yield batch
