from isel_mlflow.cli.main import run_cli

run_cli()
