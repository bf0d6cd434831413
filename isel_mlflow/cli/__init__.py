"""The `isel` command line, which also implements the entry points of MLproject."""
