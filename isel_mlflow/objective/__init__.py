"""The objective value of a column: validation data, metric, penalties and acceptance test."""
