"""The only code that imports MLflow: runs, artifacts, models, the registry and the plugins."""
