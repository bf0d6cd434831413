"""Infers the type and format of each feature, and parses cells into typed features."""
