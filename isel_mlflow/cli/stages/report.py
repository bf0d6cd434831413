"""Assembles the report of a finished selection from its artifacts."""

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.report_inputs import (
    load_promotion,
    load_row_diagnostics,
    load_shap_tables,
    load_tuning_plots,
)
from isel_mlflow.artifacts.summary import load_summary
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.run_lifecycle import load_invocation
from isel_mlflow.cli.stages.explanation import get_comparable_models
from isel_mlflow.cli.stages.model_export import export_final_model, log_model_export
from isel_mlflow.inspection.contrasts import (
    compute_feature_contrasts,
    count_errors_by_class,
    count_rows_by,
)
from isel_mlflow.inspection.model_export import compare_odds_ratios, is_tree_model
from isel_mlflow.inspection.rules import extract_tree_rules
from isel_mlflow.inspection.search_progress import compute_search_progress
from isel_mlflow.model_selection.summary import SelectionSummary
from isel_mlflow.reporting.page import RunMetadata
from isel_mlflow.reporting.report import render_report
from isel_mlflow.reporting.report_data import ModelSection, ReportData, RowsSection, ShapSection
from isel_mlflow.tracking.models import load_run_models


def log_report(context: RunContext) -> None:
    """Log the report, with the SHAP, tuning and promotion results that the run has."""
    artifacts = context.artifacts
    summary = load_summary(artifacts)
    if not artifacts.exists(paths.SERVED_MODEL_DIRECTORY):  # older releases logged no export
        log_model_export(context)
    columns = artifacts.read_table(paths.COLUMNS, exclude_columns=("rows",))
    report = ReportData(
        run=load_run_metadata(context),
        dataset=context.dataset,
        summary=summary,
        promotion=load_promotion(artifacts),
        rows=_build_rows_section(context),
        model=_build_model_section(context, summary),
        search=compute_search_progress(
            columns, artifacts.read_table(paths.DUALS), summary.has_row_limit
        ),
        tuning_plots=load_tuning_plots(artifacts),
    )
    artifacts.write_bytes(paths.REPORT, render_report(report))
    context.run.upload_artifacts(artifacts, paths.REPORT)


def load_run_metadata(context: RunContext) -> RunMetadata:
    """Describe the run by the command that started it, not by one that reopened it."""
    command, raw_options = load_invocation(context.artifacts)
    return RunMetadata(
        id=context.run.id,
        start_time=context.run.start_time,
        command=command,
        options=raw_options,
        seed=context.config.training.seed,
    )


def _build_model_section(context: RunContext, summary: SelectionSummary) -> ModelSection:
    before, after = get_comparable_models(load_run_models(context.artifacts), summary)
    tree_rules = {}
    if is_tree_model(after):
        dataset = context.dataset
        row_ids, (_, labels) = dataset.get_row_ids("train"), dataset.get_split("train")
        X, sample_weight = dataset.get_classifier_input(row_ids), dataset.get_sample_weight(row_ids)
        tree_rules = {
            "before": extract_tree_rules(before, X, labels, sample_weight),
            "after": extract_tree_rules(after, X, labels, sample_weight),
        }
    shap_tables = load_shap_tables(context.artifacts)
    return ModelSection(
        is_user_pipeline=after.input_columns is not None,
        errors=count_errors_by_class(summary),
        shap=None if shap_tables is None else ShapSection(*shap_tables),
        tree_rules=tree_rules,
        odds_ratios=compare_odds_ratios(before, after),
        final_model_export=export_final_model(context),
    )


def _build_rows_section(context: RunContext) -> RowsSection:
    diagnostics = load_row_diagnostics(context.artifacts)
    counted_columns = diagnostics.columns.intersection(["finding", "label", "part"])
    return RowsSection(
        diagnostics=diagnostics,
        counts={name: count_rows_by(diagnostics, name) for name in counted_columns},
        contrasts=compute_feature_contrasts(context.dataset, diagnostics["kept"].to_numpy()),
    )
