"""The distinction between a user's modules and installed libraries."""

from isel_mlflow.artifacts.import_scope import is_library_path


def test_only_recorded_packages_of_a_target_directory_are_libraries(tmp_path):
    metadata_directory = tmp_path / "vendored-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "RECORD").write_text("vendored/__init__.py,sha256=abc,10\n")
    assert is_library_path(tmp_path / "vendored" / "models.py")
    assert not is_library_path(tmp_path / "shop" / "models.py")
