"""Logs the SHAP comparison of the classifier before and after selection."""

from sklearn.pipeline import Pipeline

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.summary import load_summary
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.inspection.shap_values import compare_shap
from isel_mlflow.model_selection.summary import SelectionSummary
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.parallel import Executor
from isel_mlflow.reporting.shap_plots import plot_shap_by_value, plot_shap_importance
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.tracking.models import RunModels, load_run_models


def log_explanation(context: RunContext, executor: Executor) -> None:
    """Compute and log the SHAP tables and plots of a finished selection."""
    artifacts = context.artifacts
    before, after = get_comparable_models(load_run_models(artifacts), load_summary(artifacts))
    seed = context.config.training.seed
    comparison = compare_shap(context.dataset, before, after, seed, executor)
    importance, by_value = comparison.build_importance_table(), comparison.build_by_value_table()
    artifacts.write_table(paths.SHAP_VALUES, comparison.build_values_table())
    artifacts.write_table(paths.SHAP_IMPORTANCE, importance)
    artifacts.write_table(paths.SHAP_BY_VALUE, by_value)
    artifacts.write_bytes(paths.SHAP_IMPORTANCE_PLOT, plot_shap_importance(importance))
    artifacts.write_bytes(paths.SHAP_VALUES_PLOT, plot_shap_by_value(importance, by_value))
    context.run.upload_artifacts(artifacts, paths.SHAP_DIRECTORY)


def get_comparable_models(
    models: RunModels, summary: SelectionSummary
) -> tuple[PyfuncModel, PyfuncModel]:
    """Return the models before and after selection, both calibrated or neither.

    If selection changed nothing, both are the same object.
    """
    if summary.full_dataset_reason and not summary.tuned_params:
        return models.selection, models.selection
    if summary.is_recalibrated == summary.is_baseline_recalibrated:
        return models.baseline, models.selection
    return _remove_calibration(models.baseline), _remove_calibration(models.selection)


def _remove_calibration(model: PyfuncModel) -> PyfuncModel:
    *preprocessing_steps, (step_name, classifier) = model.pipeline.steps
    pipeline = Pipeline([*preprocessing_steps, (step_name, unwrap_classifier(classifier))])
    return PyfuncModel(pipeline, model.features, model.classes, input_columns=model.input_columns)
