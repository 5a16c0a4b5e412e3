"""Learning from recorded samples: what `fit`, `compare`, `predict` and `solve` are made of."""
