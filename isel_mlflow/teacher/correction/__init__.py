"""Correction of a teacher by validation rows, whose labels are known to be correct."""
