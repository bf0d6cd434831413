"""Labelled datasets: construction, splitting, duplicates, leakage and fingerprints."""
