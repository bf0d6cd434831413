"""Local search algorithms, which improve a subset by adding and dropping rows."""
