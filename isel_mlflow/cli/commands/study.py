"""`isel study`."""

from copy import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from isel_mlflow.artifacts import paths
from isel_mlflow.classifiers.leaf_limit import limit_leaf_count
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.input_tables import read_table, split_locations
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.scoring import get_pos_label, resolve_training_config
from isel_mlflow.cli.stages.replications import REFERENCE, Replication, StudyTable, run_replications
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.formats.parquet import is_parquet_directory
from isel_mlflow.io.reading import SUPPORTED_SUFFIXES
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.model_selection.formatting import format_metric
from isel_mlflow.model_selection.study_statistics import (
    compute_study_totals,
    summarise_replications,
)
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import get_final_estimator
from isel_mlflow.reporting.study_plots import plot_study_results

PRINTED_COLUMNS = ["data", "classifier", "test_before", "test_after", "gain", "p", "p_corrected"]
PRINTED_DECIMALS = 4
TOTALS_TEMPLATE = (
    "Mean gain {mean_gain:+.4f}; {wins} significant wins and {losses} losses by p_corrected."
)


def run_study(context: RunContext, executor: Executor) -> list[str]:
    """Run or resume every replication as a child run, and log the statistics of the gains."""
    study_config, first_seed = context.config.study, context.config.training.seed
    for classifier in study_config.classifiers:
        _validate_classifier(classifier, context.config.training.max_leaves)
    tables = _read_tables(context.config)
    replications = [
        Replication(classifier, seed)
        for classifier in (*study_config.classifiers, REFERENCE)
        for seed in range(first_seed, first_seed + study_config.replications)
    ]
    results = _collect_results(context, tables, replications, executor)
    return [_log_results(context, tables, results)]


def _validate_classifier(name: str, max_leaves: int | None) -> None:
    classifier = make_classifier(name)
    if max_leaves is not None:
        limit_leaf_count(get_final_estimator(classifier), max_leaves)


def _read_tables(config: CommandConfig) -> dict[str, StudyTable]:
    tables: dict[str, StudyTable] = {}
    for location in _expand_locations(config.table.data):
        name, table = read_table(location, config.table)
        # Reject an invalid table now, not hours into the study.
        dataset = build_dataset(name, table, None, config.table, config.training.seed)
        training_config = resolve_training_config(config.training, dataset)
        pos_label = get_pos_label(training_config, dataset.classes)
        metric = make_metric(training_config.metric, dataset.classes, pos_label)
        if name in tables:
            name = str(location)
        tables[name] = StudyTable(table, replace(config, training=training_config), metric)
    return tables


def _expand_locations(data: str | None) -> list[str | None]:
    """Return the locations in `data`, with each directory replaced by the tables in it."""
    if data is None:
        return [None]
    locations: list[str | None] = []
    for location in split_locations(data):
        path = Path(location)
        if path.is_dir() and not is_parquet_directory(path):
            files = [file for file in path.iterdir() if file.suffix.lower() in SUPPORTED_SUFFIXES]
            locations += sorted(map(str, files))
        else:
            locations.append(location)
    if not locations:
        raise InputError(f"data must contain at least one table; there are no tables in {data}.")
    return locations


def _collect_results(
    context: RunContext,
    tables: dict[str, StudyTable],
    replications: list[Replication],
    executor: Executor,
) -> pd.DataFrame:
    """Return one row per table and replication, logging each as a child run."""
    run = context.run
    logged_names = run.get_child_run_names()
    task_count = len(tables) * len(replications)
    executor.start_pool_if_beneficial(estimated_seconds=task_count)  # about a second per task
    records = []
    with tqdm(desc="Study", total=task_count, unit="run") as bar:
        for table_name, table in tables.items():
            results = run_replications(context, table_name, table, replications, executor)
            for (classifier, seed), result in results:
                params = {"data": table_name, "classifier": classifier, "seed": seed}
                run_name, scores = f"{table_name} {classifier} {seed}", result["scores"]
                if run_name not in logged_names:
                    run.log_child_run(run_name, params, scores, time_range=result["time_range"])
                records.append(params | scores)
                bar.update()
    return pd.DataFrame(records)


def _log_results(
    context: RunContext, study_tables: dict[str, StudyTable], results: pd.DataFrame
) -> str:
    """Log the study's tables, plots and totals, and return them as text."""
    is_reference = results["classifier"] == REFERENCE
    replications = results[~is_reference].dropna(axis=1, how="all")
    cell_summary = summarise_replications(replications, context.config.table.test_share)
    metrics = {name: study_table.metric for name, study_table in study_tables.items()}
    cell_summary["metric"] = [metrics[name].name for name in cell_summary["data"]]
    cell_summary["positive_class"] = pd.Series(
        [metrics[name].positive_class for name in cell_summary["data"]], dtype=object
    )
    reference_scores = _average_reference_scores(results[is_reference])
    totals = compute_study_totals(cell_summary)

    artifacts = context.artifacts
    tables = {"replications": replications, "cells": cell_summary, "reference": reference_scores}
    for name, table in tables.items():
        artifacts.write_table(paths.STUDY_TABLE.format(name=name), table)
    for name, png in plot_study_results(replications, cell_summary).items():
        artifacts.write_bytes(paths.STUDY_PLOT.format(name=name), png)
    context.run.upload_artifacts(artifacts, paths.STUDY_DIRECTORY)
    context.run.log_batch(metrics=totals)
    lines = [
        *(
            f"{name}: scored by {format_metric(metric.name, metric.positive_class)}."
            for name, metric in metrics.items()
        ),
        cell_summary[PRINTED_COLUMNS].round(PRINTED_DECIMALS).to_string(index=False),
        "For reference, on all rows:",
        reference_scores.round(PRINTED_DECIMALS).to_string(index=False),
        TOTALS_TEMPLATE.format(**totals),
    ]
    return "\n".join(lines)


def _average_reference_scores(results: pd.DataFrame) -> pd.DataFrame:
    scores = results.dropna(axis=1, how="all").drop(columns=["classifier", "seed"])
    return scores.groupby("data", sort=False).mean().reset_index()
