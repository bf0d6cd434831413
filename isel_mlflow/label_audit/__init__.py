"""The label audit: detection of mislabelled rows from out-of-fold probabilities."""
