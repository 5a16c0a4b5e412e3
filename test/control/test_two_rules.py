import pytest

from random_trials import Trial


@pytest.mark.parametrize("seed", range(10))
def test_never_wrong_in_silence_and_never_moving_unasked(seed):
    assert Trial(seed).play(happenings=8).good_reaches
