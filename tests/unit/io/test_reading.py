"""Format detection, header detection and error messages of the table reader."""

import bz2
import gzip
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.reading import read_table_chunks
from isel_mlflow.schema.limits import SIZE_LIMITS
from tests.support.datasets import make_mixed_table
from tests.support.table_files import (
    CSV_TEXT,
    DATA_LINES,
    HEADER_LINE,
    ROW_COUNT,
    TABLE,
    get_labels,
    save_and_load,
)

ARFF_TEXT = """% a comment
@relation r
@attribute income numeric
@attribute debt numeric
@attribute visits numeric
@attribute town {north,south,east}
@attribute answer {yes,no}
@data
""" + TABLE.to_csv(index=False, header=False, na_rep="?")
KEEL_TEXT = """@relation r
@attribute income real [-9.0, 9.0]
@attribute debt integer[-9, 9]
@attribute visits integer [0, 9]
@attribute town {north, south, east}
@attribute answer{yes, no}
@inputs income, debt, visits, town
@outputs answer
@data
""" + TABLE.to_csv(index=False, header=False, na_rep="<null>").replace(",", ", ")
SEPARATOR_LINE_CSV = "\n".join([HEADER_LINE, "-,-,-,--,-", *DATA_LINES])


def write_with_hidden_worksheet(path):
    with pd.ExcelWriter(path) as writer:
        TABLE.to_excel(writer, sheet_name="table", index=False)
        make_mixed_table(200, seed=1).to_excel(writer, sheet_name="lookup", index=False)
        writer.sheets["lookup"].sheet_state = "hidden"


def write_parquet_partitions(path):
    path.mkdir()
    TABLE[:30].to_parquet(path / "part-0.parquet")
    TABLE[30:].to_parquet(path / "part-1.parquet")
    (path / "_SUCCESS").touch()


FILE_VARIANTS = {
    "clean.csv": CSV_TEXT,
    "semicolons and decimal commas.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas.csv": TABLE.to_csv(index=False, decimal=","),
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t"),
    "aligned.txt": TABLE.to_string(index=False, na_rep="NA"),
    "bom and crlf.CSV": "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
    "title.csv": "Survey of 2020,,,,\nExported: today\n,,,,\n" + CSV_TEXT,
    "blank rows.csv": CSV_TEXT.replace("\n", "\n\n,,,,\n", 3),
    "spaces.csv": CSV_TEXT.replace(",", " , "),
    "no header.csv": "\n".join(DATA_LINES),
    "range header.csv": "\n".join(["0,1,2,3,4", *DATA_LINES]),
    "missing as question mark.csv": TABLE.to_csv(index=False, na_rep="?"),
    "missing as NA.csv": TABLE.to_csv(index=False, na_rep="NA"),
    "missing as space.csv": TABLE.to_csv(index=False, na_rep=" "),
    "pandas index.csv": TABLE.to_csv(),
    "R row names.csv": TABLE.to_csv(index_label=False),
    "trailing separator.csv": CSV_TEXT.replace("\n", ",\n"),
    "trailing separator in data rows.csv": HEADER_LINE + "\n" + ",\n".join(DATA_LINES) + ",\n",
    "full-width digits.csv": CSV_TEXT.replace(",3,", ",３,"),
    "separator line.csv": SEPARATOR_LINE_CSV,
    "markdown.txt": "\n".join(
        f"| {line.replace(',', ' | ')} |"
        for line in [HEADER_LINE, "---,---:,:---,---,---", *DATA_LINES]
    ),
    "compressed.csv.gz": gzip.compress(CSV_TEXT.encode()),
    "compressed.csv.bz2": bz2.compress(CSV_TEXT.encode()),
    "compressed.zip": lambda path: TABLE.to_csv(path, index=False),
    "floats.parquet": TABLE.to_parquet,
    "decimals.parquet": TABLE.assign(
        income=[Decimal(str(value)) for value in TABLE["income"]]
    ).to_parquet,
    "partitions": write_parquet_partitions,
    "offset.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
    "hidden worksheet.xlsx": write_with_hidden_worksheet,
    "weka.arff": ARFF_TEXT,
    "fractional integers.arff": ARFF_TEXT.replace("numeric", "integer"),
    "keel.dat": KEEL_TEXT,
    "records.jsonl": TABLE.to_json(orient="records", lines=True),
}
GENERATED_TARGET_NAMES = {"no header.csv": "column5", "range header.csv": "4"}


@pytest.mark.parametrize("file_name", FILE_VARIANTS)
def test_file_variants_give_the_same_dataset(tmp_path, file_name):
    dataset = save_and_load(tmp_path, FILE_VARIANTS[file_name], file_name)
    assert get_labels(dataset) == TABLE["answer"].tolist()
    assert dataset.X.index.tolist() == list(range(ROW_COUNT))
    np.testing.assert_array_equal(dataset.X.iloc[:, :3], TABLE.iloc[:, :3])
    assert dataset.X.iloc[:, 3].fillna("").tolist() == TABLE["town"].fillna("").tolist()
    assert dataset.target == GENERATED_TARGET_NAMES.get(file_name, "answer")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("", "empty", id="empty"),
        pytest.param(HEADER_LINE, "no data rows", id="header only"),
        pytest.param(CSV_TEXT + "1,2,3\n", "line 82 has 3 cells; expected 5", id="short row"),
        pytest.param(CSV_TEXT + '1,2,3,"north,yes\n', "unclosed quote", id="unclosed quote"),
        pytest.param(CSV_TEXT + "Total,2,3,,\n", "totals", id="totals row"),
        pytest.param(CSV_TEXT.replace("north", "nörd").encode("cp1252"), "--encoding", id="cp1252"),
    ],
)
def test_malformed_text_raises_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        save_and_load(tmp_path, content)


@pytest.mark.parametrize("file_name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.arff"])
def test_corrupt_file_raises(tmp_path, file_name):
    with pytest.raises(InputError, match="cannot be read"):
        save_and_load(tmp_path, CSV_TEXT, file_name)


def test_encoding_option_decodes_utf_16(tmp_path):
    content = CSV_TEXT.replace("north", "nörd").encode("utf-16")
    assert "nörd" in set(save_and_load(tmp_path, content, encoding="utf-16").X["town"])


@pytest.mark.parametrize("header_line", ["a,b,y\n", ""])
def test_minus_signs_are_data_in_a_table_of_signs(tmp_path, header_line):
    dataset = save_and_load(tmp_path, header_line + "-,-,-\n+,-,+\n-,+,+\n+,+,+\n" * 5)
    assert get_labels(dataset) == ["-", "+", "+", "+"] * 5


def test_separator_lines_are_counted(tmp_path):
    assert save_and_load(tmp_path, SEPARATOR_LINE_CSV).excluded_row_counts["ruled lines"] == 1


@pytest.mark.parametrize(("file_name", "method"), [("t.csv", "to_csv"), ("t.xlsx", "to_excel")])
def test_skip_rows_skips_the_first_of_two_headers(tmp_path, file_name, method):
    header_as_row = TABLE.T.reset_index().T
    two_headers = header_as_row.set_axis(["money", "money ", "use", "place", "outcome"], axis=1)
    write_file = getattr(two_headers, method)
    dataset = save_and_load(
        tmp_path, lambda path: write_file(path, index=False), file_name, skip_rows=1
    )
    assert list(dataset.X) == list(TABLE)[:4]
    assert dataset.row_metadata["line"][0] == 3


@pytest.mark.parametrize(
    ("content", "expected_cells"),
    [
        ("Export\nb;a\nx y;1,5\n", {"a": ["1,5"], "b": ["x y"]}),
        ('a\n1,5\n""\n2,5\n', {"a": ["1,5", "", "2,5"]}),
        ("town\nNew York\n", {"town": ["New York"]}),
        ("north,x\n", {"column1": ["north"], "column2": ["x"]}),
        ("0 2:1\n", {"feature1": [0], "feature2": [1]}),
    ],
)
def test_expected_columns_allow_one_row_or_one_column(tmp_path, content, expected_cells):
    path = tmp_path / "rows"
    path.write_text(content)
    (chunk,) = read_table_chunks(path, TableConfig(), list(expected_cells))
    assert chunk.cells[list(expected_cells)].to_dict("list") == expected_cells


def test_chunks_are_bounded_consecutive_and_exempt_from_the_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("isel_mlflow.io.table_detection.MAX_CHUNK_CELLS", 150)
    monkeypatch.setitem(SIZE_LIMITS, "rows", 50)
    path = tmp_path / "table.csv"
    path.write_text(CSV_TEXT)
    chunks = [chunk.cells for chunk in read_table_chunks(path, TableConfig(), ["income", "town"])]
    assert [(chunk.index[0], len(chunk)) for chunk in chunks] == [(0, 30), (30, 30), (60, 20)]
    assert pd.concat(chunks)["answer"].tolist() == TABLE["answer"].tolist()
