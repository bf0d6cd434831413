"""The `isel` plugin of `mlflow.models.evaluate`, which estimates the gain from selection."""

from typing import Any

from mlflow.models import EvaluationResult
from mlflow.models.evaluation import ModelEvaluator

# Lazy, because MLflow imports every evaluator plugin for every evaluation.
lazy from isel_mlflow.tracking.cross_validation import cross_validate_selection
lazy from isel_mlflow.tracking.runs import Run


class SelectionEvaluator(ModelEvaluator):
    """Cross-validates a model's estimator on the evaluation data, with and without selection."""

    name = "isel"

    @classmethod
    def can_evaluate(
        cls, *, model_type: str, evaluator_config: dict[str, Any], **kwargs: Any
    ) -> bool:
        """Return True only on opt-in, because a default evaluation queries every plugin.

        Parameters
        ----------
        model_type : str
            Must be "classifier".
        evaluator_config : dict
            Must contain ``"select": True``.
        **kwargs
            Ignored.

        Returns
        -------
        bool
            Whether MLflow should call `evaluate`.
        """
        return model_type == "classifier" and bool(evaluator_config.get("select"))

    def evaluate(  # type: ignore[override]
        self,
        *,
        dataset: Any,
        run_id: str,
        evaluator_config: dict[str, Any],
        model: Any = None,
        **kwargs: Any,
    ) -> EvaluationResult:
        """Log the cross-validated gain from selection, with its confidence interval.

        Parameters
        ----------
        dataset : EvaluationDataset
            The features and labels.
        run_id : str
            The run to log to.
        evaluator_config : dict
            Optionally ``scoring``, ``pos_label``, ``sample_weights``, ``max_leaves``,
            ``random_state``, ``cv``, the ``group`` and ``time`` column names, and any search
            option.
        model : PyFuncModel
            A scikit-learn model, or a model that this package logged.
        **kwargs
            Ignored.

        Returns
        -------
        EvaluationResult
            The logged metrics, whose names start with ``isel_``.
        """
        options = {key: value for key, value in evaluator_config.items() if key != "select"}
        metrics, tags = cross_validate_selection(
            model, dataset.features_data, dataset.labels_data, **options
        )
        Run(run_id).log_batch(metrics=metrics, tags=tags)
        return EvaluationResult(metrics, {})
