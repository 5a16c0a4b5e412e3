"""Sorts a node's parameters into groups of settings. Needs no rclpy."""

from collections.abc import Mapping
from typing import Any

from arm_learning.control.limits import ArmLimits
from arm_learning.errors import InputError
from arm_learning.ros.network import SET_IT_ONCE, NetworkSettings
from arm_learning.settings import S, Settings

_ROS_PARAMETERS = {"use_sim_time", "start_type_description_service", "qos_overrides"}


def own_settings(kind: type[S], given: Mapping[str, Any]) -> S:
    """Passes over what a config's `/**` section may give to all nodes at once."""
    not_ours = (_names(ArmLimits) | _names(NetworkSettings) | _ROS_PARAMETERS) - _names(kind)
    return kind.from_mapping({k: v for k, v in given.items() if k.split(".")[0] not in not_ours})


def network_settings(given: Mapping[str, Any]) -> NetworkSettings:
    names = _names(NetworkSettings)
    return NetworkSettings.from_mapping({k: v for k, v in given.items() if k in names})


def allows_remote_hosts(sections: Mapping[str, Mapping[str, Any]]) -> bool:
    """What a config's nodes ask for. They may share a process, so they must agree."""
    asking = [node for node in sections if network_settings(sections[node]).allow_remote_hosts]
    if 0 < len(asking) < len(sections):
        raise InputError(f"allow_remote_hosts is set for {', '.join(asking)} only; {SET_IT_ONCE}")
    return bool(asking)


def _names(kind: type[Settings]) -> set[str]:
    return {spec.name for spec in kind.specs()}
