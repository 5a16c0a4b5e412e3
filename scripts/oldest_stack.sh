#!/usr/bin/env bash
# Runs pytest on the oldest supported stack: Ubuntu 22.04's Python libraries, with Jazzy's rclpy.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
prefix=$PWD/.venv-oldest
unset PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH

if ! cmp -s setup.py "$prefix/.setup.py"; then
    rm -rf "$prefix"
    if python3.10 -c "" 2>/dev/null; then
        python3.10 -m venv "$prefix"
    else
        conda=$(type -P micromamba mamba conda | head -n 1 || true)
        [ -n "$conda" ] || { echo "this needs python3.10, micromamba, mamba or conda" >&2; exit 2; }
        "$conda" create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge python=3.10 pip
    fi
    "$prefix/bin/python" -m pip install --quiet --editable ".[jazzy,test]" \
        "numpy==1.21.*" "scipy==1.8.*" "matplotlib==3.5.*" "opencv-python-headless==4.5.*"
    # Ubuntu's OpenCV 4.5 has the ArUco module; of the wheels, only contrib's does.
    "$prefix/bin/python" -m pip uninstall --quiet --yes opencv-python-headless
    "$prefix/bin/python" -m pip install --quiet --no-deps opencv-contrib-python-headless==4.5.4.60
    cp setup.py "$prefix/.setup.py"
fi
PATH=$prefix/bin:$PATH exec python -m pytest "$@"
