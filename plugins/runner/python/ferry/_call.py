# SPDX-License-Identifier: MIT
"""What a hook is given."""

from typing import Any

from ferry._errors import new_error
from ferry._gi import Ferry
from ferry._http import Http
from ferry._loop import refuse_blocking, wait
from ferry._values import pack, unpack


class Peer:
    """The hooks of the host, or of a dependency.

    Several arguments make a tuple. `type` is theirs; by default it is the one that a dependency
    declares, or else the one that they have. An answer of () is None.
    """

    def __init__(self, plugin: Any, is_host: bool, cancellable: Any) -> None:
        self._plugin = plugin
        self._method = "call_host" if is_host else "call"
        self._cancellable = cancellable

    def _pack(self, hook: str, args: tuple[object, ...], type_: str | None) -> Any:
        if type_ is None and self._method == "call":
            type_ = self._plugin.query_hook(hook)[1]
        type_ = type_ or "*"
        return pack(args if type_[0] == "(" or len(args) != 1 else args[0], type_)

    def call(self, hook: str, *args: object, type: str | None = None,
             timeout_ms: int = Ferry.FOREVER) -> Any:
        refuse_blocking("call")
        return unpack_answer(getattr(self._plugin, self._method + "_sync")(
            hook, self._pack(hook, args, type), timeout_ms, self._cancellable))

    async def call_async(self, hook: str, *args: object, type: str | None = None,
                         timeout_ms: int = Ferry.FOREVER) -> Any:
        return unpack_answer(
            await wait(self._plugin, self._method, hook, self._pack(hook, args, type), timeout_ms))


def unpack_answer(answer: Any) -> Any:
    return None if answer.get_type_string() == "()" else unpack(answer)


class Call:
    """One call of a hook. `invocation` is the Ferry.Invocation."""

    def __init__(self, invocation: Any, partial_type: str) -> None:
        self.invocation = invocation
        self._partial_type = partial_type

    @property
    def cancellable(self) -> Any:
        """A Gio.Cancellable, which is cancelled with the call."""
        return self.invocation.get_cancellable()

    @property
    def cancelled(self) -> bool:
        return bool(self.cancellable.is_cancelled())

    @property
    def http(self) -> Http:
        return Http(Ferry.http_dup_default_client(self.invocation.get_handle()), self.cancellable)

    @property
    def host(self) -> Peer:
        return Peer(self.invocation.get_plugin(), True, self.cancellable)

    def dependency(self, id: str) -> Peer:
        plugin = self.invocation.get_plugin().find_dependency(id)
        if plugin is None:
            raise new_error(Ferry.PluginError.DEPENDENCY, f"“{id}” is not in Depends")
        return Peer(plugin, False, self.cancellable)

    def send(self, partial: object) -> None:
        """Sends a partial answer, once the caller has room for it."""
        refuse_blocking("send")
        self.invocation.send_partial(pack(partial, self._partial_type))

    async def send_async(self, partial: object) -> None:
        await wait(self.invocation, "send_partial", pack(partial, self._partial_type))

    def sleep(self, seconds: float) -> None:
        """As time.sleep(), but a cancellation ends it with an error."""
        import select

        cancellable = self.cancellable
        poll = select.poll()
        poll.register(cancellable.get_fd(), select.POLLIN)
        try:
            poll.poll(max(seconds, 0) * 1000)
        finally:
            cancellable.release_fd()
        cancellable.set_error_if_cancelled()
