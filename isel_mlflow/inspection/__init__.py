"""Statistics that explain a selection: row diagnostics, SHAP values and model exports."""
