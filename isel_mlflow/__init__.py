"""Instance selection for model-based classifiers, by column generation."""

# Lazy imports keep the CLI startup fast, and let the estimators run without importing MLflow.
from isel_mlflow.version import VERSION
lazy from isel_mlflow.estimators import InstanceSelector, SelectedClassifier
lazy from isel_mlflow.label_audit.audit import audit_labels
lazy from isel_mlflow.tracking.autolog import autolog

__version__ = VERSION
__all__ = ["InstanceSelector", "SelectedClassifier", "audit_labels", "autolog"]
