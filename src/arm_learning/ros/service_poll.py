"""Calls a service again and again, without ever waiting for the answer."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node

from arm_learning.ros.node import steady_timer

_ASK_SECONDS = 0.5
_PATIENCE = 4  # rounds before an unanswered request is sent again


class ServicePoll:
    """Keeps sending `requests`. `on_replies` gets the replies, or None while nobody serves them."""

    def __init__(
        self,
        node: Node,
        service_type: Any,
        name: str,
        requests: Sequence[Any],
        on_replies: Callable[[list[Any] | None], None],
    ) -> None:
        self._client: Any = node.create_client(service_type, name)
        self._requests, self._on_replies = requests, on_replies
        self._futures: list[Any] = []
        self._rounds = 0
        steady_timer(node, _ASK_SECONDS, self._ask)

    def _ask(self) -> None:
        self._rounds += 1
        if self._futures and self._rounds < _PATIENCE:
            return
        for future in self._futures:
            self._client.remove_pending_request(future)
        self._futures, self._rounds = [], 0
        if not self._client.service_is_ready():
            self._on_replies(None)
            return
        self._futures = [self._client.call_async(request) for request in self._requests]
        for future in self._futures:
            future.add_done_callback(self._on_reply)

    def _on_reply(self, _: Any) -> None:
        if self._futures and all(future.done() for future in self._futures):
            futures, self._futures = self._futures, []
            self._on_replies([future.result() for future in futures])
