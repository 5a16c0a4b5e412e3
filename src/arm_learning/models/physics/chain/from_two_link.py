"""The two-joint fast path, restated as the general chain."""

import numpy as np

from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Array
from arm_learning.models.physics.camera import as_pairs
from arm_learning.models.physics.chain.geometry import Chain
from arm_learning.models.physics.chain.structure import Structure
from arm_learning.models.physics.chain.twist_fit import Kind
from arm_learning.models.physics.two_link import TwoLink


def as_chain(arm: TwoLink, values: Array) -> tuple[Chain, Array]:
    """The same arm without its sag, and the values that go with it."""
    rows = np.diff(arm.rates, axis=0, prepend=0)  # each link's turn from the one before
    shoulder = int(np.argmax(np.abs(rows[0])))
    joint_of = (shoulder, 1 - shoulder)
    rates = rows[[0, 1], joint_of]
    fore = complex(*values[:2])
    levers = np.array([arm.upper + fore, fore])
    structure = Structure(
        Coupling(rows / rates[:, None], joint_of),
        reference=np.zeros(2),
        home=as_pairs(levers)[0],
        twists=np.column_stack([rates, as_pairs(1j * rates * levers)]),
        kinds=np.full(2, Kind.REVOLUTE),
        spans=np.ones(2),
        misfit=0.0,
    )
    chain = Chain(structure, bends=False)
    return chain, np.zeros(sum(group.size for group in chain.groups))
