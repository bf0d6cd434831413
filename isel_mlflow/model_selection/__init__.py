"""Choice of the final model, its evaluation on test rows, and the promotion policy."""
