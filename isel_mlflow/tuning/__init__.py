"""Hyperparameter tuning of a selection with Optuna."""
