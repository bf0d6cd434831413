"""The `LogisticRegression` family."""
