"""The SHAP comparison, figures and the report. Everything here returns values and logs nothing."""
