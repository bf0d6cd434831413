"""Shared components of the move evaluators that update a compiled model incrementally."""
