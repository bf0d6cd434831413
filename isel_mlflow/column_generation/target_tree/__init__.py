"""Pricing for decision trees: find a good small tree, then rows on which CART grows it."""
