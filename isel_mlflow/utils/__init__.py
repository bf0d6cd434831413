"""Helpers without domain logic: indexing, neighbour search and JIT compilation."""
