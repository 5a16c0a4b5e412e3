#!/usr/bin/env bash
# Builds the committed tree with colcon, with and without --symlink-install, and tries the result.
# Arguments go to pytest under `colcon test`. Needs colcon and rclpy on the PATH's Python.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for mode in copy symlink; do
    mkdir -p "$scratch/$mode/src/arm_learning"
    git -C "$root" archive HEAD | tar -x -C "$scratch/$mode/src/arm_learning"
    (
        cd "$scratch/$mode"
        flags=()
        [ "$mode" = copy ] || flags=(--symlink-install)
        colcon build "${flags[@]}"
        set +u
        . install/setup.bash
        prefix=install/arm_learning
        for file in package.xml plugin.xml launch/sim.launch.py config/sim.yaml; do
            test -f "$prefix/share/arm_learning/$file"
        done
        for node in learner_node sim_arm_node tracker_node servo_arm_node; do
            test -x "$prefix/lib/arm_learning/$node"
        done
        "$prefix/lib/arm_learning/arm-learning" --version
        python -c "from arm_learning.storage.share import config_path as find
assert str(find('sim.yaml')).startswith('$(pwd -P)'), find('sim.yaml')"
        if [ "$mode" = copy ]; then
            colcon test --return-code-on-test-failure --pytest-args "$@"
            colcon test-result --all
        fi
    )
done
