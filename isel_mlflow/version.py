"""The release. It stands here since `mlflow run` runs a checkout that need not be installed."""

VERSION = "0.5.0"
