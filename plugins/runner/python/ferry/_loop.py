# SPDX-License-Identifier: MIT
"""asyncio on GLib's main context.

Importing asyncio takes half as long as all the rest of a start, so the first coroutine does it.
"""

from __future__ import annotations

import selectors
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from ferry._gi import Gio, GLib, GObject

if TYPE_CHECKING:
    import asyncio

loop: asyncio.AbstractEventLoop | None = None

# asyncio keeps only weak references.
tasks: set[asyncio.Task[None]] = set()


class Selector(selectors.EpollSelector):
    """Waits by iterating the main context, which asyncio's own descriptors wake too."""

    def __init__(self) -> None:
        super().__init__()
        self.context = GLib.MainContext.default()
        GLib.unix_fd_add_full(GLib.PRIORITY_DEFAULT, self.fileno(), GLib.IOCondition.IN,
                              lambda *_: True)

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        timer = GLib.timeout_add(int(timeout * 1000) + 1, lambda: True) if timeout else None
        self.context.iteration(timeout != 0)
        if timer is not None:
            GLib.source_remove(timer)

        return super().select(0)


def start(coroutine: Coroutine[Any, Any, None], cancellable: Any) -> None:
    """Runs a coroutine until it ends or is cancelled. On the main thread."""
    import asyncio

    global loop
    if loop is None:
        loop = asyncio.SelectorEventLoop(Selector())
        asyncio.set_event_loop(loop)

    task = loop.create_task(coroutine)
    handler = GObject.Object.connect(cancellable, "cancelled", lambda _: task.cancel())
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    task.add_done_callback(lambda _: cancellable.handler_disconnect(handler))


def run(running: Any) -> None:
    """Runs the main context until the cancellable is cancelled."""
    context = GLib.MainContext.default()
    while loop is None and not running.is_cancelled():
        context.iteration(True)

    if loop is not None:
        loop.run_until_complete(outlast(running))
        loop.run_until_complete(loop.shutdown_asyncgens())


async def outlast(running: Any) -> None:
    """Waits for the end, and then lets each task run its `finally` blocks."""
    import asyncio

    ended = asyncio.Event()
    GObject.Object.connect(running, "cancelled", lambda _: ended.set())
    if not running.is_cancelled():
        await ended.wait()

    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in filter(None, others):
        task.cancel()
    await asyncio.gather(*filter(None, others), return_exceptions=True)


async def wait(source: Any, name: str, *args: object) -> Any:
    """Calls source.NAME_async(*args, cancellable, callback), and returns what NAME_finish does.

    Cancelling the coroutine cancels the operation.
    """
    import asyncio

    future = asyncio.get_running_loop().create_future()
    cancellable = Gio.Cancellable()

    def settle(result: Any) -> None:
        if not future.done():
            future.set_result(result)

    getattr(source, name + "_async")(
        *args, cancellable,
        lambda _, result: future.get_loop().call_soon_threadsafe(settle, result))
    try:
        return getattr(source, name + "_finish")(await future)
    except asyncio.CancelledError:
        cancellable.cancel()
        raise


def refuse_blocking(name: str) -> None:
    """A coroutine runs between the main context's turns, where the library cannot see a loop."""
    import threading

    if loop is not None and threading.get_ident() == threading.main_thread().ident:
        raise RuntimeError(f"{name}() would block the main loop; await {name}_async() instead")
