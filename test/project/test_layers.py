"""Imports point inward, as docs/architecture.md says."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import arm_learning

PACKAGE = Path(arm_learning.__file__).parent
BASICS = {"errors", "settings"}
MAY_IMPORT = {"models": BASICS | {"models"}, "control": BASICS | {"models", "control"}}
IMPURE = {"time", "datetime", "os", "pathlib", "threading", "random", "subprocess"}


def imports(folder):
    for file in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield file, node.module.split(".")


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_the_core_has_no_outer_layer_clock_file_or_thread(layer):
    for file, module in imports(layer):
        assert module[0] not in IMPURE, file
        assert module[0] != "arm_learning" or module[1] in MAY_IMPORT[layer], file


def test_only_the_ros_layer_imports_rclpy():
    users = {file.relative_to(PACKAGE).parts[0] for file, m in imports("") if m[0] == "rclpy"}
    assert users == {"ros"}


def test_the_help_loads_no_heavy_library():
    code = "import sys, arm_learning.cli as c; c.make_parser(''); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
