"""A restricted unpickler for lists and numbers, which cannot import or execute code."""

import io
import pickletools
import re
from collections.abc import Mapping
from typing import Any

from tui_nn import limits
from tui_nn.errors import UserError

_MAX_NESTING_DEPTH = 8
_MAX_LIST_LENGTH = max(limits.MAX_SAMPLES, limits.MAX_GRID_SIDE**2)
# Lists in one pickle: one for all the samples, and three for each.
_MAX_LIST_COUNT = 3 * limits.MAX_SAMPLES + 1

_NUMBER_OPCODES = {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "FLOAT", "BINFLOAT"}
_STRING_OPCODES = {
    "UNICODE",
    "BINUNICODE",
    "SHORT_BINUNICODE",
    "STRING",
    "BINSTRING",
    "SHORT_BINSTRING",
}
_CONSTANT_BY_OPCODE = {"NEWTRUE": True, "NEWFALSE": False, "NONE": None}
_ITEM_COUNT_BY_OPCODE = {"EMPTY_LIST": 0, "EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_CALL_OPCODES = {"GLOBAL", "STACK_GLOBAL", "INST", "OBJ", "REDUCE", "BUILD", "NEWOBJ", "NEWOBJ_EX"}
_CALL_OPCODES |= {"EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID"}
_GLOBAL_NAME_PATTERN = re.compile(r"(?![al]*[IFp]?\d)[\w.]+ [\w.]+")
_FORMAT_HINT = "A sample file holds only lists of numbers: save it as [cells, one_hot] records."


class DamagedPickleError(Exception):
    """The bytes are not a complete pickle. `args` holds the values parsed before the error."""


class UnsupportedPickleError(UserError):
    """A valid pickle whose content is not samples."""

    @classmethod
    def from_reason(cls, reason: str) -> UnsupportedPickleError:
        return cls(f"This pickle {reason}, so it was not opened.", _FORMAT_HINT)


def parse_pickle(
    content: bytes, start: int, stream_memo: Mapping[int, Any]
) -> tuple[Any, int, dict[int, Any]]:
    """Return the value of the pickle at `start`, its end offset and its new memo entries.

    Tuples become lists. `stream_memo` holds the entries of the earlier pickles in `content`.
    """
    stream = io.BytesIO(content)
    stream.seek(start)
    interpreter = _OpcodeInterpreter(stream_memo)
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            interpreter.execute_opcode(opcode.name, argument)
        (value,) = interpreter.stack
    except UserError:
        raise
    except (ValueError, LookupError, AttributeError, OverflowError, DeprecationWarning) as error:
        raise DamagedPickleError(*interpreter.stack) from error
    # MEMOIZE has no index: a pickler that is used again continues to count its entries.
    offset = len(stream_memo) if interpreter.has_implicit_indices else 0
    return value, stream.tell(), {offset + index: item for index, item in interpreter.memo.items()}


class _OpcodeInterpreter:
    """A stack machine that interprets the pickle opcodes for lists, numbers and strings."""

    def __init__(self, stream_memo: Mapping[int, Any]) -> None:
        self.stream_memo = stream_memo
        self.has_implicit_indices = False
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}
        self.list_count = 0
        self.opcodes_since_append = 0  # Opcodes since a value was last added to a list

    def execute_opcode(self, name: str, argument: Any) -> None:
        """Execute the opcode `name` with `argument`, and enforce the size and depth limits."""
        stack = self.stack
        self.opcodes_since_append += 1
        if name in _NUMBER_OPCODES or name in _STRING_OPCODES:
            stack.append(argument)
        elif name == "APPEND":
            self._append_items([stack.pop()])
        elif name == "APPENDS":
            self._append_items(self._pop_items(self.marks.pop()))
        elif name == "MARK":
            self.marks.append(len(stack))
        elif name in ("LIST", "TUPLE"):
            self._push_list(self.marks.pop())
        elif name in _ITEM_COUNT_BY_OPCODE:
            self._push_list(len(stack) - _ITEM_COUNT_BY_OPCODE[name])
        elif name.endswith("PUT") or name == "MEMOIZE":
            index = len(self.memo) if argument is None else argument
            if max(index, len(self.memo)) > 2 * _MAX_LIST_COUNT:
                raise UnsupportedPickleError.from_reason(
                    f"needs more than {2 * _MAX_LIST_COUNT:,} memo entries"
                )
            self.memo[index] = stack[-1]
            self.has_implicit_indices = argument is None
        elif name.endswith("GET"):
            stack.append((self.memo if argument in self.memo else self.stream_memo)[argument])
        elif name in _CONSTANT_BY_OPCODE:
            stack.append(_CONSTANT_BY_OPCODE[name])
        elif name == "POP":
            if isinstance(stack.pop(), list):  # A STOP opcode that was corrupted to POP
                raise ValueError("POP would discard a list of samples")
        elif name in _CALL_OPCODES:
            target = argument or " ".join(item for item in stack[-2:] if isinstance(item, str))
            # A flipped byte can produce one of these opcodes, but rarely a function name.
            error_class = (
                UserError if _GLOBAL_NAME_PATTERN.fullmatch(str(target)) else UnsupportedPickleError
            )
            raise error_class(
                "This pickle would import or call code, so it was refused.", _FORMAT_HINT
            )
        elif name == "PROTO" and stack:
            raise ValueError(f"PROTO starts a new pickle with {len(stack)} items on the stack")
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise UnsupportedPickleError.from_reason(
                f"holds more than lists of numbers (opcode {name})"
            )
        if len(self.marks) > _MAX_NESTING_DEPTH:
            raise UnsupportedPickleError.from_reason(
                f"is nested too deeply (over {_MAX_NESTING_DEPTH} levels)"
            )
        if self.opcodes_since_append > 4 * _MAX_LIST_LENGTH:
            raise UnsupportedPickleError.from_reason(
                f"holds a list of more than {_MAX_LIST_LENGTH:,} items"
            )

    def _pop_items(self, start: int) -> list[Any]:
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _push_list(self, start: int) -> None:
        self.list_count += 1
        if self.list_count > _MAX_LIST_COUNT:
            raise UnsupportedPickleError.from_reason(
                f"is nested too deeply or holds over {limits.MAX_SAMPLES:,} samples"
            )
        self.stack.append(self._pop_items(start))

    def _append_items(self, items: list[Any]) -> None:
        target = self.stack[-1]
        if any(item is target for item in items):
            raise UnsupportedPickleError.from_reason("refers to itself")
        target.extend(items)
        if items:
            self.opcodes_since_append = 0
        if len(target) > _MAX_LIST_LENGTH:
            raise UnsupportedPickleError.from_reason(
                f"holds a list of more than {_MAX_LIST_LENGTH:,} items"
            )
