"""The stored form of runs and models: paths, serializers and upgrades from older formats."""
