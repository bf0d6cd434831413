"""Column generation: arrays in, records out, with no MLflow, file or terminal access."""
