"""Scoring of predictions, temperature scaling and confidence intervals."""
