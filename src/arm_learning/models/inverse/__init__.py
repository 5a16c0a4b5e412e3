"""From a target to a pose: search through the forward model, or learn the inverse directly."""
