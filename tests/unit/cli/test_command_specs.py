"""The configuration of a command."""

from isel_mlflow.cli.command_specs import CommandConfig


def test_logged_parameters_parse_to_the_same_config():
    config = CommandConfig.from_raw_options(
        {
            "ignore": '"a, b",c',
            "classifier_params": '{"max_depth": 4}',
            "metric": "[[0, 1], [5, 0]]",
            "refine": "false",
        }
    )
    assert CommandConfig.from_raw_options(config.to_raw_options("main")) == config
