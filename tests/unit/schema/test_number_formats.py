"""Inference of decimal marks, thousands separators and units."""

import pytest

from isel_mlflow.exceptions import InputError
from tests.support.table_files import CSV_TEXT, ROW_COUNT, TABLE, save_and_load


@pytest.mark.parametrize(
    "content",
    [
        "a;b;y\n1.234;0,5;x\n12;1,25;z\n2.000;3;x\n7;4;z\n",
        "a;b;y\n1,234;0.5;x\n12;1.25;z\n2,000;3;x\n7;4;z\n",
    ],
    ids=["decimal comma", "decimal point"],
)
def test_other_columns_resolve_an_ambiguous_decimal_mark(tmp_path, content):
    assert save_and_load(tmp_path, content).X["a"].tolist() == [1234, 12, 2000, 7]


@pytest.mark.parametrize(("decimal", "expected"), [("point", 1.234), ("comma", 1234)])
def test_decimal_option_resolves_an_ambiguous_decimal_mark(tmp_path, decimal, expected):
    content = "a;y\n" + "1.234;x\n5.678;z\n" * 2 + "7;x\n8;z\n"
    assert save_and_load(tmp_path, content, decimal=decimal).X["a"][0] == expected


@pytest.mark.parametrize("content", ['a,y\n"1,234",x\n"5,678",z\n', "a;y\n1.234;x\n5.678;z\n"])
def test_unresolved_decimal_mark_raises(tmp_path, content):
    with pytest.raises(InputError, match="thousands or decimals"):
        save_and_load(tmp_path, content)


def test_unparsable_number_raises_with_its_line_number(tmp_path):
    with pytest.raises(InputError, match="line 82 has 'about 5'"):
        save_and_load(tmp_path, CSV_TEXT + "about 5,2,3,north,yes\n")


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        (["${}", "€{}"], "mixes the currencies"),
        (["5%", "0.07"], "percentage or a fraction"),
        (["{}.5", "{},5"], "mixes decimal points and commas"),
    ],
)
def test_mixed_number_formats_raise(tmp_path, templates, message):
    cells = [templates[index % 2].format(index) for index in range(ROW_COUNT)]
    with pytest.raises(InputError, match=message):
        save_and_load(tmp_path, TABLE.assign(visits=cells))
