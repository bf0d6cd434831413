"""Reads files into tables of cells, and writes tables to files."""
