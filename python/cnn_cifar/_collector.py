from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, TypeVar

Result = TypeVar("Result")


class Collector:
    """Settles futures in order, on one thread, as the engine ends their calls."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "cnn_cifar")
        self._lock = Lock()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def add(self, wait: Callable[[], Result]) -> "Future[Result]":
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()  # The engine has it already.
        with self._lock:
            if not self._waiting:
                self._thread.submit(self._drain)
            self._waiting.append((future, wait))
        return future

    def _drain(self) -> None:
        with self._lock:
            future, wait = self._waiting[0]
        while True:
            try:
                result = wait()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(result)
            with self._lock:
                self._waiting.popleft()
                if not self._waiting:
                    return
                future, wait = self._waiting[0]
