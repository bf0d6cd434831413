"""The ARFF and KEEL reader."""

import pytest

from isel_mlflow.exceptions import InputError
from tests.support.table_files import get_labels, save_and_load

ARFF_HEADER = "@relation r\n@attribute a real\n@attribute y {x,z}\n@data\n"


def test_reads_dates_sparse_rows_and_the_declared_target(tmp_path):
    header = (
        "@RELATION r\n@ATTRIBUTE y {no,yes}\n@ATTRIBUTE 'the day' DATE \"dd/MM/yyyy\"\n"
        "@ATTRIBUTE n INTEGER\n@outputs y\n@DATA\n"
    )
    rows = "".join(f"yes,0{day}/02/1970,{day}.5\n{{1 0{day}/01/1970}}\n" for day in range(1, 5))
    dataset = save_and_load(tmp_path, header + rows, "table.arff")
    assert get_labels(dataset)[:2] == ["yes", "no"]
    assert dataset.X[:2].to_dict("list") == {"the day": [31, 0], "n": [1.5, 0]}


def test_row_weight_raises(tmp_path):
    with pytest.raises(InputError, match="line 5 has a row weight"):
        save_and_load(tmp_path, ARFF_HEADER + "1,x,{5}\n")


def test_undeclared_nominal_value_raises(tmp_path):
    with pytest.raises(InputError, match="line 6 does not match"):
        save_and_load(tmp_path, ARFF_HEADER + "1,x\n2,w\n")


@pytest.mark.parametrize("separator", ["\t", " ", " ,\t"])
def test_reads_whitespace_separators_comments_and_escaped_names(tmp_path, separator):
    header = (
        "@relation r\n@attribute 'owner\\'s' real % a {comment}\n"
        f"@attribute y {{x{separator}'5 % z'}} % {{comment}}\n@data\n"
    )
    rows = "".join(f"{n}.5{separator}x % comment\n{n}{separator}'5 % z'\n" for n in range(5))
    dataset = save_and_load(tmp_path, header + rows, "table.arff")
    assert get_labels(dataset)[:2] == ["x", "5 % z"]
    assert dataset.X["owner's"].tolist()[:2] == [0.5, 0]
