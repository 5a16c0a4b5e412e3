"""Finds the configs that ship with the package, however it was installed."""

from pathlib import Path

from arm_learning.errors import InputError


def config_path(name: str) -> Path:
    """The path of `config/<name>`: in the checkout, or under the prefix that pip or colcon used."""
    package = Path(__file__).resolve().parents[1]
    checkout = [package.parents[1] / "config"] if package.parent.name == "src" else []
    installed = [prefix / "share" / "arm_learning" / "config" for prefix in package.parents]
    for folder in checkout + installed:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"config/{name} is missing from this installation of arm_learning")
