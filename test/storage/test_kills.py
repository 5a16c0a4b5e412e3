import random
import subprocess
import sys
import time

from arm_learning.storage.state_dir import StateDir

# Saves without a pause, so that nearly every kill lands during a save.
SAVER = """
import sys
from arm_learning import ArmModel
from arm_learning.storage.state_dir import StateDir

store = StateDir(sys.argv[1])
model, _ = store.load() or (ArmModel([(-1, 1), (-1, 1)], method="linear"), None)
while True:
    model.learn([0.1, 0.2], [1.0, 2.0])
    assert store.save(model.state()).result() is None
    print(model.samples, flush=True)
"""


def test_after_a_kill_the_last_save_opens_and_the_folder_is_free(tmp_path):
    draw = random.Random(0)
    for _ in range(6):
        arguments = [sys.executable, "-c", SAVER, tmp_path]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as saver:
            first = saver.stdout.readline()
            time.sleep(draw.uniform(0, 0.02))
            saver.kill()
            confirmed = int((first + saver.stdout.read()).split()[-1])
        store = StateDir(tmp_path)
        model, _ = store.load()
        store.close()
        assert model.samples in (confirmed, confirmed + 1)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["lock", "model.npz"]
