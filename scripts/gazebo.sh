#!/usr/bin/env bash
# Runs a command where Gazebo, ROS and this package are all present:
#   scripts/gazebo.sh arm-learning demo --arm gazebo
# Uses an installed Gazebo if there is one, and otherwise sets one up in .gazebo/.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$root/.gazebo
say() { echo "gazebo.sh: $*" >&2; }
[ $# -gt 0 ] || { say "give a command, such as: arm-learning demo --arm gazebo"; exit 2; }

if command -v gz >/dev/null; then
    bin=$root/${VENV:-.venv}/bin
    [ -x "$bin/python" ] || { say "there is no $bin/python; run: make setup"; exit 2; }
    # Gazebo's Python bindings belong to the Python beside it, which a virtual environment hides.
    links=$bin/../gazebo_bindings
    rm -rf "$links" && mkdir "$links"
    for module in gz google; do
        folder=$("$(dirname "$(command -v gz)")/python3" -c \
            "import $module; print(list($module.__path__)[0])" 2>/dev/null) &&
            ln -s "$folder" "$links/$module"
    done
    with_bindings=${PYTHONPATH:+$PYTHONPATH:}$links
    if PYTHONPATH=$with_bindings "$bin/python" -m arm_learning.ros.gazebo_stage; then
        PYTHONPATH=$with_bindings PATH=$bin:$PATH exec "$@"
    fi
    say "the installed Gazebo will not do, so using the one from conda-forge"
fi

# This environment brings its own ROS, which must not mix with a sourced one.
unset PYTHONPATH PYTHONHOME LD_LIBRARY_PATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION \
    GZ_CONFIG_PATH GZ_SIM_SYSTEM_PLUGIN_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
export PYTHONNOUSERSITE=1

# With an older sqlite, Gazebo's physics and sensor plugins fail to load.
packages=(python=3.11 pip gz-sim9 gz-transport14-python gz-msgs11-python "sqlite>=3.50")
# With no GPU, or no driver for it, a Mesa of our own renders in software.
exists() { compgen -G "$1" >/dev/null; }
if ! { exists "/dev/dri/*" || exists "/dev/nvidia*" || exists /dev/dxg; } ||
    ! exists "/usr/share/glvnd/egl_vendor.d/*.json"; then
    packages+=(mesa-llvmpipe)
    export __EGL_VENDOR_LIBRARY_DIRS=$prefix/share/glvnd/egl_vendor.d
fi

# Each step leaves a stamp when it is complete, so an interrupted one is done again.
if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$prefix ${packages[*]}" ]; then
    conda=$(type -P micromamba mamba conda | head -n 1 || true)
    conda=${conda:-${MAMBA_EXE:-${CONDA_EXE:-}}}
    if [ -z "$conda" ]; then
        say "found no usable Gazebo. Install either of these, and run this again:"
        say "  Gazebo Harmonic or later with ros_gz_bridge: sudo apt install ros-\$ROS_DISTRO-ros-gz"
        say "  micromamba, mamba or conda, with which this script sets Gazebo up by itself"
        exit 2
    fi
    say "setting up Gazebo from conda-forge in $prefix (once; about 1 GB to fetch, 4 GB on disk)"
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "${packages[@]}" >&2
    echo "$prefix ${packages[*]}" >"$prefix/.packages"
fi

export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
set +eu
for script in "$prefix"/etc/conda/activate.d/*.sh; do . "$script"; done
set -eu

if ! cmp -s "$root/setup.py" "$prefix/.setup.py"; then
    say "installing arm_learning and rclpy there"
    python -m pip install --quiet --editable "${root}[ros,test]" >&2
    cp "$root/setup.py" "$prefix/.setup.py"
fi
exec "$@"
