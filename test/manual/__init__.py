"""The manual's recipes, links and keys."""
