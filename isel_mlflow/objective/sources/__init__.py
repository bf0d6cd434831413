"""Implementations of `ValidationSource`, one per module."""
