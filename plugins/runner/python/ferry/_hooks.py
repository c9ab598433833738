# SPDX-License-Identifier: MIT
"""Functions, generators and coroutines as hooks."""

import os
from collections.abc import Callable
from types import AsyncGeneratorType, GeneratorType
from typing import Any, TypeVar

from ferry import _loop
from ferry._call import Call
from ferry._errors import Error, describe, new_error
from ferry._gi import Ferry
from ferry._values import check_type, pack, unpack

Function = TypeVar("Function", bound=Callable[..., object])

# inspect.CO_COROUTINE and CO_ASYNC_GENERATOR; that module is slow to import.
IS_ASYNC = 0x80 | 0x200

plugin: Any = None


def get_plugin() -> Any:
    """This plugin's Ferry.Plugin, for its data folder, settings and concurrency."""
    return plugin


class Hook:
    def __init__(self, function: Any, name: str, args: str, answer: str, partial: str) -> None:
        self.function = function
        self.name = name
        self.args, self.answer, self.partial = args, answer, partial

        code = getattr(function, "__code__", None)
        self.is_async = code is not None and code.co_flags & IS_ASYNC != 0
        self.place = f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)

    def begin(self, invocation: Any, args: Any) -> Any:
        values = unpack(args) if self.args[0] == "(" else (unpack(args),)
        return self.function(Call(invocation, self.partial), *values)

    def pack(self, value: object, type_: str, frame: Any = None) -> Any:
        try:
            return pack(value, type_)
        except TypeError as error:
            place = f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else self.place
            what = "a partial answer" if frame else "the answer"
            raise new_error(Ferry.PluginError.WRONG_TYPE,
                            f"{place}: In {what} of hook “{self.name}”, {error}") from None

    def fail(self, invocation: Any, exception: BaseException) -> None:
        if not isinstance(exception, Error):
            folder = os.path.dirname(plugin.get_path())
            exception = new_error(Ferry.PluginError.FAILED, describe(exception, folder, self.place))
        invocation.return_error(exception)

    def drain(self, invocation: Any, generator: Any) -> object:
        try:
            while True:
                partial = next(generator)
                invocation.send_partial(self.pack(partial, self.partial, generator.gi_frame))
        except StopIteration as end:
            return end.value
        finally:
            generator.close()

    async def drain_async(self, invocation: Any, generator: Any) -> None:
        try:
            async for partial in generator:
                packed = self.pack(partial, self.partial, generator.ag_frame)
                await _loop.wait(invocation, "send_partial", packed)
        finally:
            await generator.aclose()

    def run(self, invocation: Any, args: Any) -> None:
        try:
            result = self.begin(invocation, args)
            if isinstance(result, GeneratorType):
                result = self.drain(invocation, result)
            invocation.return_value(self.pack(result, self.answer))
        except BaseException as exception:
            self.fail(invocation, exception)

    async def run_async(self, invocation: Any, args: Any) -> None:
        from asyncio import CancelledError

        try:
            result = self.begin(invocation, args)
            if isinstance(result, AsyncGeneratorType):
                result = self.drain_async(invocation, result)
            invocation.return_value(self.pack(await result, self.answer))
        except BaseException as exception:
            if not (isinstance(exception, CancelledError)
                    and invocation.get_cancellable().is_cancelled()):
                self.fail(invocation, exception)

    def start(self, invocation: Any, args: Any) -> None:
        _loop.start(self.run_async(invocation, args), invocation.get_cancellable())


def hook(args: str = "()", answer: str = "*", partial: str = "*", *,
         name: str | None = None) -> Callable[[Function], Function]:
    """Adds a function as a hook, with the GVariant types of its arguments and answers.

    It gets a Call and then the arguments, of which a tuple type has several. A plain function runs
    on the pool and an `async` one on the main loop. What either yields is a partial answer.
    """
    if callable(args):
        raise TypeError('give @ferry.hook the type of the arguments, as in @ferry.hook("s")')
    for type_ in (args, answer, partial):
        check_type(type_)

    def add(function: Function) -> Function:
        new = Hook(function, name or function.__name__, args, answer, partial)
        plugin.add_handler(new.name, args, answer, partial,
                           *((Ferry.HookMode.MAIN, new.start) if new.is_async
                             else (Ferry.HookMode.BLOCKING, new.run)))
        return function

    return add
