"""The `DecisionTreeClassifier` family."""
