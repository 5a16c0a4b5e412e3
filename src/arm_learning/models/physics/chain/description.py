"""What kind each joint of a chain is, and which joints the samples leave undetermined."""

from typing import Any

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain.structure import Structure
from arm_learning.models.physics.chain.twist_fit import Kind, kernel

_PROBES = 16
_VAGUE = 0.02  # of the reach: the doubt, over a joint's usual travel, that leaves it undetermined


def describe(structure: Structure, twists: Array, covariance: Array) -> dict[str, Any]:
    """`covariance` is that of the flattened `twists`. Joints are counted from 1."""
    coupling, dims = structure.coupling, len(structure.home)
    own = [coupling.joint_of.index(joint) for joint in range(len(structure.reference))]
    spans = structure.spans[own]
    # What moving each joint alone, by its usual travel, does to the hand from various poses.
    probes = np.random.default_rng(0).uniform(-1, 1, (_PROBES, len(own))) * spans
    by_shafts = kernel(dims).linearise(twists, probes @ coupling.matrix.T)[2]
    by_joints = np.einsum("sj,snd->jnd", coupling.matrix, by_shafts)
    effects = spans * np.sqrt((by_joints**2).sum(axis=2).mean(axis=1))
    moves = np.kron(coupling.matrix.T, np.eye(twists.shape[1])[-dims:])
    variances = ((moves @ covariance) * moves).sum(axis=1).reshape(-1, dims).sum(axis=1)
    doubts = spans * np.sqrt(np.abs(variances))

    undetermined = {}
    for joint, shaft in enumerate(own):
        kind = structure.kinds[shaft]
        if kind == Kind.LOAD:
            continue
        if doubts[joint] > _VAGUE:
            moved = structure.twists[shaft].any()
            reason = (
                "it moved too little, or only in step with others" if moved else "it never moved"
            )
        elif effects[joint] < 4 * doubts[joint] + 1e-6:
            reason = "it does not move the hand, which may lie on its axis"
        else:
            continue
        undetermined[str(joint + 1)] = reason
    kinds = [Kind(kind).name.lower() for kind in structure.kinds]
    return {
        "joint_kinds": [kinds[shaft] for shaft in own],
        "coupled": coupling.rules(),
        "undetermined_joints": undetermined,
    }
