"""The implementation that `InstanceSelector` and `SelectedClassifier` share."""
