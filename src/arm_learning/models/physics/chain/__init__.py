"""The general kinematic chain: any number of joints, in a plane or in space."""

from arm_learning.models.physics.chain.geometry import Chain

__all__ = ["Chain"]
