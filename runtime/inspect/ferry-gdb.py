# SPDX-License-Identifier: MIT
"""Gives gdb a ferry-tasks command. It needs the debug information of libferry.

It only reads memory: it neither runs code in the program nor changes its registers.
"""

import re
from typing import Any, Dict, Iterator, NamedTuple, Optional

import gdb  # type: ignore
import gdb.types  # type: ignore
import gdb.unwinder  # type: ignore

Registers = Dict[str, int]


class Cpu(NamedTuple):
    sp: str
    saved: Dict[str, int]  # the word of each register in what ferry_context_switch() pushes
    saved_size: int
    in_ucontext: Dict[str, int]  # the word of each register in an mcontext_t


X86_64 = Cpu("rsp",
             {"r15": 1, "r14": 2, "r13": 3, "r12": 4, "rbx": 5, "rbp": 6, "rip": 7}, 64,
             {"r12": 4, "r13": 5, "r14": 6, "r15": 7, "rbp": 10, "rbx": 11, "rsp": 15, "rip": 16})
AARCH64 = Cpu("sp",
              {**{f"x{n}": n - 19 for n in range(19, 31)}, "pc": 11}, 176,
              {**{f"x{n}": n + 1 for n in range(19, 31)}, "sp": 32, "pc": 33})
CPUS = {"i386:x86-64": X86_64, "aarch64": AARCH64}


def word_type() -> Any:
    return gdb.lookup_type("unsigned long")


def find_symbol(name: str) -> Any:
    symbol = gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)
    if symbol is None:
        raise gdb.GdbError("libferry is not loaded, or has no debug information")
    return symbol


def pointer_type(name: str, user: str) -> Any:
    """A type as the file of the function `user` has it, since the host may have its own."""
    return gdb.lookup_type(name, find_symbol(user).symtab.static_block()).pointer()


def members(head: Any, pointer: Any, link_field: str) -> Iterator[Any]:
    offset = pointer.target()[link_field].bitpos // 8
    link = head["ends"]["next"]
    # A link is NULL if the program was stopped while it changed the list.
    while link and link != head["ends"].address:
        yield gdb.Value(int(link) - offset).cast(pointer)
        link = link["next"]


def scopes_under(scope: Any) -> Iterator[Any]:
    yield scope
    for child in members(scope["children"], scope.type, "sibling_link"):
        yield from scopes_under(child)


def all_scopes() -> Iterator[Any]:
    handle = pointer_type("FerryHandle", "ferry_handle_new_root")
    item = find_symbol("ferry_hidden_roots").value()
    while item:
        yield from scopes_under((~item["data"].cast(word_type())).cast(handle))
        item = item["next"]


def started_tasks() -> Iterator[Any]:
    task = pointer_type("Task", "ferry_task_park")
    future = pointer_type("FerryFuture", "ferry_task_park")
    for scope in all_scopes():
        for work in members(scope["work"], future, "scope_link"):
            is_task = work["klass"]["kind"].string() in ("task", "local task")
            if is_task and work.cast(task)["fiber"]:
                yield work.cast(task)


def with_name(kind: str, named: Any) -> str:
    if not named["name"]:
        return kind
    name = named["name"].string("utf-8", "replace")
    return f'{kind} "{name.encode("ascii", "backslashreplace").decode()}"'


def describe(task: Any) -> str:
    work = task["work"]
    future, scope = work["future"], work["future"]["scope"]
    call, awaited = work["waiting_in"]["call"], int(work["waiting_for"])
    return (with_name(f"{future['klass']['kind'].string()} {int(future['id'])}", future)
            + " in " + with_name("scope" if scope["parent"] else "runtime", scope)
            + (f": waiting in {call.string()}" if call else ": yielded")
            + (f" for future {awaited}" if awaited else ""))


def read_registers(cpu: Cpu, context: Any) -> Registers:
    if gdb.types.has_field(context.type, "registers"):
        words = context["registers"]["uc_mcontext"].address.cast(word_type().pointer())
        return {name: int(words[index]) for name, index in cpu.in_ucontext.items()}

    words = context["stack_pointer"].cast(word_type().pointer())
    return {**{name: int(words[index]) for name, index in cpu.saved.items()},
            cpu.sp: int(words) + cpu.saved_size}


class FrameId(NamedTuple):
    sp: Any
    pc: Any


class Splice(gdb.unwinder.Unwinder):  # type: ignore
    """While it has registers, tells gdb that they are the caller of the innermost frame."""

    def __init__(self) -> None:
        super().__init__("ferry-tasks")
        self.registers: Optional[Registers] = None
        self.level = 0

    def __call__(self, frame: Any) -> Any:
        if self.registers is None or frame.level() != self.level:
            return None

        # The lowest address of all, or gdb could take the step to another stack for corruption.
        info = frame.create_unwind_info(FrameId(gdb.Value(1).cast(word_type().pointer()),
                                                frame.read_register("pc")))
        for name, value in self.registers.items():
            info.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return info

    def backtrace(self, registers: Registers, arguments: str) -> str:
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()

        self.registers, self.level = registers, frame.level()
        gdb.invalidate_cached_frames()
        try:
            text = gdb.execute(f"backtrace {arguments}", to_string=True)
        finally:
            self.registers = None
            gdb.invalidate_cached_frames()

        frames = re.split(r"^#\d+ +", text, flags=re.MULTILINE)[self.level + 2:]
        return "".join(f"#{number:<2} {lines}" for number, lines in enumerate(frames))


class TasksCommand(gdb.Command):  # type: ignore
    """List Ferry's parked tasks, with their backtraces.
Usage: ferry-tasks [full]

With "full", local variables are shown too.  A task that is running
is in the backtrace of its thread instead."""

    def __init__(self) -> None:
        super().__init__("ferry-tasks", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
        self.splice = Splice()
        gdb.unwinder.register_unwinder(None, self.splice, replace=True)

    def invoke(self, arguments: str, from_tty: bool) -> None:
        if arguments not in ("", "full"):
            raise gdb.GdbError("Usage: ferry-tasks [full]")
        if gdb.selected_thread() is None:
            raise gdb.GdbError("The program is not running")

        architecture = gdb.newest_frame().architecture().name()
        if architecture not in CPUS:
            raise gdb.GdbError(f"ferry-tasks does not know the registers of {architecture}")

        parked = [task for task in started_tasks() if task["work"]["waiting_in"]]
        for task in parked:
            gdb.write(f"{describe(task)}\n")
            try:
                registers = read_registers(CPUS[architecture], task["fiber"]["context"])
            except gdb.MemoryError:
                gdb.write("Its stack cannot be read.\n\n")
            else:
                gdb.write(f"{self.splice.backtrace(registers, arguments)}\n")
        gdb.write(f"Parked tasks: {len(parked)}\n")


TasksCommand()
