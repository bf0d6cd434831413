"""The serializer of `SelectionSummary`."""

from pydantic import TypeAdapter

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.serialization import RecordSerializer, map_to_same_keys
from isel_mlflow.artifacts.upgrade import upgrade_task_fields
from isel_mlflow.model_selection.summary import SelectionSummary

CONFUSION_SERIALIZER = RecordSerializer(map_to_same_keys("before", "after"))
ROW_COUNTS_SERIALIZER = RecordSerializer(
    map_to_same_keys("train", "test", "validation") | {"selected": "kept", "duplicates": "copies"}
)
INTERVAL_SERIALIZER = RecordSerializer({"estimate": "gain", "lower": "low", "upper": "high"})
SCORE_SERIALIZER = RecordSerializer({"estimate": "score", "lower": "low", "upper": "high"})
ALTERNATIVE_SERIALIZER = RecordSerializer(
    map_to_same_keys("name", "settings", "cv_score", "test_score", "score_interval")
    | {"score_difference": "lead"},
    nested={"score_difference": INTERVAL_SERIALIZER, "score_interval": SCORE_SERIALIZER},
)
RARE_CLASS_SERIALIZER = RecordSerializer(
    map_to_same_keys("label", "precision_before", "precision_after", "precision_final")
    | map_to_same_keys("recall_before", "recall_after", "recall_final")
)
FINAL_MODEL_SERIALIZER = RecordSerializer(
    map_to_same_keys("kind", "description", "reason")
    | {"refit_row_count": "refit_rows", "refit_selected_count": "refit_kept"}
)
LEAK_SERIALIZER = RecordSerializer(
    {"feature": "feature", "is_row_counter": "counts_rows", "is_declared": "declared"}
)
SUMMARY_SERIALIZER = RecordSerializer(
    {
        "classifier": "classifier",
        "metric": "metric",
        "search_config": "settings",
        "classes": "classes",
        "metrics": "metrics",
        "confusion_matrices": "confusion",
        "row_counts": "rows",
        "is_improvement": "helps",
        "dummy_score": "chance",
        "is_recalibrated": "recalibrated",
        "never_predicted_classes": "never_predicted",
        "fit_failures": "failures",
        "model_uri": "model_uri",
        "full_dataset_reason": "kept_all",
        "is_baseline_recalibrated": "baseline_recalibrated",
        "tuned_params": "tuned_params",
        "has_row_limit": "capped",
        "alternatives": "alternatives",
        "final_model": "shipped",
        "leaks": "leaks",
        "positive_class": "positive_class",
        "has_searched": "searched",
        "is_weighted": "weighted",
        "score_intervals": "score_intervals",
        "rare_class": "rare_class",
        "disclosures": "disclosures",
    },
    nested={
        "confusion_matrices": CONFUSION_SERIALIZER,
        "row_counts": ROW_COUNTS_SERIALIZER,
        "alternatives": ALTERNATIVE_SERIALIZER,
        "final_model": FINAL_MODEL_SERIALIZER,
        "leaks": LEAK_SERIALIZER,
        "rare_class": RARE_CLASS_SERIALIZER,
    },
)
# In formats 1 and 2, every reason to keep all rows without a search starts with these words.
FORMAT_2_NO_SEARCH_PREFIX = "in cross-validation"


def save_summary(directory: ArtifactDirectory, summary: SelectionSummary) -> None:
    """Write `summary`. The existence of the file marks the selection as finished."""
    # The keys of "metrics" are the documented names of the run's metrics.
    content = SUMMARY_SERIALIZER.serialize(summary) | {"metrics": summary.metrics.to_dict()}
    content["score_intervals"] = {
        name: SCORE_SERIALIZER.serialize(interval)
        for name, interval in summary.score_intervals.items()
    }
    directory.write_json(paths.SUMMARY, content)


def load_summary(directory: ArtifactDirectory) -> SelectionSummary:
    """Read the summary of a run. Attributes that its format lacks get their defaults."""
    content = directory.read_json(paths.SUMMARY)
    arguments = SUMMARY_SERIALIZER.deserialize(content)
    arguments["score_intervals"] = {
        name: SCORE_SERIALIZER.deserialize(interval)
        for name, interval in content.get("score_intervals", {}).items()
    }
    reason = arguments.get("full_dataset_reason") or ""
    arguments.setdefault("has_searched", not reason.startswith(FORMAT_2_NO_SEARCH_PREFIX))
    if "positive_class" not in arguments:
        task_fields = upgrade_task_fields({"scoring": arguments["metric"]}, arguments["classes"])
        arguments["positive_class"] = task_fields["pos_label"]
    return TypeAdapter(SelectionSummary).validate_python(arguments)
