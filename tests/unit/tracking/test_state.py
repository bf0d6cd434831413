import mlflow
import pytest
from sqlalchemy import URL, create_engine

from isel_mlflow.tracking.state import get_default_storage_url, get_state_directory


@pytest.mark.parametrize("name", ["my data (1) é", "a&b, c@d #2", "100%25"])
def test_state_directory_is_beside_the_sqlite_store(tmp_path, monkeypatch, name):
    monkeypatch.delenv("ISEL_HOME", raising=False)
    uri = URL.create("sqlite", database=str(tmp_path / name / "mlflow.db")).render_as_string()
    monkeypatch.setattr(mlflow, "get_tracking_uri", lambda: uri)
    assert get_state_directory() == tmp_path / name / ".isel"
    create_engine(get_default_storage_url()).connect().close()
    assert list(tmp_path.rglob("*.db")) == [tmp_path / name / ".isel/optuna.db"]
