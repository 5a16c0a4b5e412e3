"""Functions that are linear in their parameters: their features, and two ways to fit them."""
