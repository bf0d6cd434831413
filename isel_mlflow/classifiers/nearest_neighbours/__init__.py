"""The `KNeighborsClassifier` family."""
