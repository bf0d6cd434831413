"""Artifact paths, relative to the root of a run. Templates take ``.format(name=...)``.

The files that a model's standalone loader reads are named in `isel_mlflow.schema.parsing`.
"""

JOB = "job.json"
REPORT = "report.html"
PROMOTION = "promotion.json"

BASELINE_MODEL_DIRECTORY = "baseline"
SELECTION_MODEL_DIRECTORY = "selection_model"

DATA_DIRECTORY = "data"
DATASET_METADATA = f"{DATA_DIRECTORY}/dataset.json"
FEATURE_VALUES = f"{DATA_DIRECTORY}/features.parquet"
ROW_METADATA = f"{DATA_DIRECTORY}/labels.parquet"
FEATURE_SCHEMA = f"{DATA_DIRECTORY}/features.csv"

SELECTION_DIRECTORY = "selection"
SUMMARY = f"{SELECTION_DIRECTORY}/summary.json"
SPLIT = f"{SELECTION_DIRECTORY}/split.csv"
COLUMNS = f"{SELECTION_DIRECTORY}/columns.csv"
DUALS = f"{SELECTION_DIRECTORY}/duals.csv"
ROW_DIAGNOSTICS = f"{SELECTION_DIRECTORY}/rows.csv"
SELECTED_INDICES = f"{SELECTION_DIRECTORY}/selected_indices.csv"
SELECTED_ROWS = f"{SELECTION_DIRECTORY}/selected_rows.csv"
REFIT_INDICES = f"{SELECTION_DIRECTORY}/refit_indices.csv"

SHAP_DIRECTORY = "shap"
SHAP_VALUES = f"{SHAP_DIRECTORY}/values.csv"
SHAP_IMPORTANCE = f"{SHAP_DIRECTORY}/importance.csv"
SHAP_BY_VALUE = f"{SHAP_DIRECTORY}/by_value.csv"
SHAP_IMPORTANCE_PLOT = f"{SHAP_DIRECTORY}/importance.png"
SHAP_VALUES_PLOT = f"{SHAP_DIRECTORY}/values.png"

SERVED_MODEL_DIRECTORY = "served_model"
SERVED_MODEL_TABLE = SERVED_MODEL_DIRECTORY + "/{name}.csv"

TUNING_DIRECTORY = "tuning"
TUNING_TRIALS = f"{TUNING_DIRECTORY}/trials.csv"
TUNING_PLOT = TUNING_DIRECTORY + "/{name}.png"

STUDY_DIRECTORY = "study"
STUDY_TABLE = STUDY_DIRECTORY + "/{name}.csv"
STUDY_PLOT = STUDY_DIRECTORY + "/{name}.png"

AUDIT_DIRECTORY = "audit"
AUDIT_ROWS = f"{AUDIT_DIRECTORY}/rows.csv"
AUDIT_CLASSES = f"{AUDIT_DIRECTORY}/classes.csv"
AUDIT_CONFUSED_CLASSES = f"{AUDIT_DIRECTORY}/confused.csv"
AUDIT_RULES = f"{AUDIT_DIRECTORY}/rules.csv"
AUDIT_GROUPS = f"{AUDIT_DIRECTORY}/groups.csv"

# Resume state, which is never uploaded.
CHECKPOINT = "checkpoint/{name}.npz"
INPUT_CELLS = "checkpoint/cells.parquet"
STUDY_JOURNAL_ENTRY = "journal/{name}.json"

# Relative to the root of a logged model.
TRAINING_FINGERPRINT = "trained_on.npz"
PRE_REFIT_MODEL_DIRECTORY = "tested"
