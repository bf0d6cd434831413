"""Pricers, which propose columns that may have a positive reduced cost."""
