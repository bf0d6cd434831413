"""Select, promote, and request predictions for raw rows from the served champion."""

import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import requests
from sklearn.datasets import load_wine

from isel_mlflow.cli.main import main as run_isel

MAX_ATTEMPTS = 120
RETRY_INTERVAL_SECONDS = 0.5

wine = load_wine(as_frame=True)
with TemporaryDirectory() as directory:
    wine.data.assign(cultivar=wine.target_names[wine.target]).to_csv(
        table_path := Path(directory, "wine.csv"), index=False
    )
    if run_isel(["select", "--data", str(table_path), "--classifier", "logistic_regression"]):
        sys.exit(1)
run_isel(["promote", "--run-id", mlflow.last_active_run().info.run_id, "--model-name", "wine"])

with socket.socket() as port_socket:
    port_socket.bind(("127.0.0.1", 0))
    port = port_socket.getsockname()[1]
serve_arguments = [
    "models",
    "serve",
    "-m",
    "models:/wine@champion",
    "-p",
    str(port),
    "--env-manager",
    "local",
]
server = subprocess.Popen(
    [sys.executable, "-m", "mlflow", *serve_arguments], stdout=subprocess.DEVNULL
)
rows = wine.data.iloc[[0, 100, 170]].to_dict("records")
rows[0]["ash"] = None
try:
    for _ in range(MAX_ATTEMPTS):
        try:
            print(
                requests.post(
                    f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows}
                ).json()
            )
            break
        except requests.ConnectionError:
            time.sleep(RETRY_INTERVAL_SECONDS)
finally:
    server.terminate()
