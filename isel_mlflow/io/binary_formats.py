"""Recognizes binary files, so that they are not reported as text in a wrong encoding."""

import re

from isel_mlflow.exceptions import InputError

HEAD_BYTE_COUNT = 8192
CONTROL_BYTE_PATTERN = re.compile(rb"[\x00-\x08\x0e-\x19]")
PADDING = bytes(4)  # common in binary files, and absent from text in any encoding
# By format name: a pattern for the leading bytes, and the suffixes of variants without one.
UNSUPPORTED_FORMATS: dict[str, tuple[bytes, tuple[str, ...]]] = {
    "SPSS": (rb"\$FL[23]", (".sav", ".zsav")),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", (".sas7bdat", ".xpt")),
    "Stata": (rb"<stata_dta>", (".dta",)),
    "R data": (rb"RD[XAB][23]\n|X\n\x00\x00\x00", (".rds", ".rda", ".rdata")),
    "MATLAB": (rb"MATLAB \d", (".mat",)),
    "Feather (Arrow IPC)": (rb"ARROW1|FEA1", (".feather", ".arrow")),
    "ORC": (rb"ORC", ()),
    "Avro": (rb"Obj\x01", ()),
    "HDF5": (rb"\x89HDF", ()),
    "NumPy": (rb"\x93NUMPY", (".npz",)),
    "Python pickle": (rb"\x80[\x02-\x05]", (".pkl", ".pickle", ".joblib")),
    "SQLite": (rb"SQLite format 3", ()),
    "DuckDB": (rb"(?s).{8}DUCK", ()),
    "Microsoft Access": (rb"\x00\x01\x00\x00Standard ", ()),
    "dBASE": (rb"\x03.[\x01-\x0c][\x01-\x1f]", (".dbf",)),
    "Apple Numbers": (rb"(?s)PK\x03\x04.*Index/Document\.iwa", (".numbers",)),
    "PDF": (rb"%PDF-", ()),
    "Zstandard": (rb"\x28\xb5\x2f\xfd", ()),
    "7-Zip": (rb"7z\xbc\xaf", ()),
    "tar": (rb"(?s).{257}ustar", (".tgz",)),
}
# Formats that are read only under their own suffix: the leading bytes, and that suffix.
MISNAMED_FORMATS = {
    "Parquet": (rb"PAR1", ".parquet"),
    "ZIP or workbook": (rb"PK\x03\x04", ".zip, .xlsx or .ods"),
    "Microsoft Office": (rb"\xd0\xcf\x11\xe0", ".xls"),
    "gzip": (rb"\x1f\x8b", ".gz"),
    "bzip2": (rb"BZh\d1AY", ".bz2"),
    "xz": (rb"\xfd7zXZ", ".xz"),
}
EXPORT_ADVICE = "Export the table as CSV or Parquet."


def reject_binary_content(head: bytes, suffix: str) -> None:
    """Raise InputError if `head`, the leading bytes of a file with `suffix`, is not text."""
    if not CONTROL_BYTE_PATTERN.search(head) and not head.startswith(b"%PDF-"):
        return
    for name, (signature, suffixes) in UNSUPPORTED_FORMATS.items():
        if re.match(signature, head) or suffix in suffixes:
            raise InputError(
                f"the file is in the {name} format, which is not read. {EXPORT_ADVICE}"
            )
    for name, (signature, expected_suffix) in MISNAMED_FORMATS.items():
        if re.match(signature, head):
            raise InputError(
                f"the file is in the {name} format, so its name must end in {expected_suffix}."
            )
    if PADDING in head:
        raise InputError(f"the file is in an unknown binary format. {EXPORT_ADVICE}")
