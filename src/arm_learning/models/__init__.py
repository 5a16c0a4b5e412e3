"""The maths: one learner protocol, one file a method, forward and inverse."""
