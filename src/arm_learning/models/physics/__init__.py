"""The physical model of an arm, and the estimator behind `auto` and `physical`."""
