"""Key bindings, from which the key bar, the help page and the palette are generated."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from textual.binding import Binding
from textual.dom import DOMNode

# Each letter also works under the Ukrainian and Russian layouts.
_CYRILLIC_EQUIVALENTS = dict(
    zip("qwertyuiopasdfghjklzxcvbnm", "йцукенгшщзфівапролдячсмить", strict=True)
)
_CYRILLIC_EQUIVALENTS |= {"s": "і,ы", "left_square_bracket": "х", "right_square_bracket": "ї,ъ"}
_CYRILLIC_EQUIVALENTS |= {"comma": "б", "full_stop": "ю", "U": "Г", "T": "Е", "S": "І,Ы"}


class HintPriority(IntEnum):
    """The position of a hint. A narrow key bar drops SPARE first, and never ALWAYS."""

    TOP_BAR = 0
    FIRST = 1
    COMMON = 2
    EXTRA = 3
    SPARE = 4
    ALWAYS = 5


@dataclass(frozen=True)
class KeyBinding(Binding):
    """A binding with a hint for the key bar."""

    hint: str = ""  # Label in the key bar
    hint_priority: HintPriority = HintPriority.FIRST
    pane: type[DOMNode] = DOMNode  # The hint is displayed while a pane of this type has the focus.

    @property
    def first_key(self) -> str:
        return self.key.split(",")[0]


def bind_key(
    keys: str,
    action: str,
    description: str = "",
    display_name: str | None = None,
    hint: str = "",
    hint_priority: HintPriority = HintPriority.FIRST,
    pane: type[DOMNode] = DOMNode,
) -> KeyBinding:
    """Bind the comma-separated `keys` and their Cyrillic equivalents to `action`.

    A binding with a `description` is listed in the help and in the command palette.
    """
    key_names = keys.split(",")
    return KeyBinding(
        ",".join(
            key_names
            + [_CYRILLIC_EQUIVALENTS[name] for name in key_names if name in _CYRILLIC_EQUIVALENTS]
        ),
        action,
        description,
        key_display=display_name or key_names[0],
        priority=True,  # Priority bindings run in the order of the key presses.
        hint=hint,
        hint_priority=hint_priority,
        pane=pane,
    )


def bind_digits(
    action: str, description: str, hint: str = "", pane: type[DOMNode] = DOMNode
) -> list[KeyBinding]:
    """Bind the keys 0 to 9 to `action`, which receives the digit."""
    first_binding = bind_key("0", f"{action}(0)", description, "0-9", hint, pane=pane)
    return [first_binding, *(bind_key(str(digit), f"{action}({digit})") for digit in range(1, 10))]


def bind_arrows(action: str, description: str, prefix: str = "") -> list[KeyBinding]:
    """Bind the arrow keys to `action(dx, dy)`. Without a modifier `prefix`, bind hjkl too."""
    offsets_by_keys = {"left,h": "-1, 0", "down,j": "0, 1", "up,k": "0, -1", "right,l": "1, 0"}
    return [
        bind_key(
            prefix + keys.split(",")[0] if prefix else keys,
            f"{action}({offset})",
            description if keys == "left,h" else "",
            f"{prefix}arrows" if prefix else "arrows, hjkl",
        )
        for keys, offset in offsets_by_keys.items()
    ]


def collect_bindings(nodes: Iterable[DOMNode]) -> list[KeyBinding]:
    classes = (node_class for node in nodes for node_class in type(node).__mro__)
    return [
        binding
        for node_class in classes
        for binding in vars(node_class).get("BINDINGS", ())
        if isinstance(binding, KeyBinding)
    ]


def list_described_bindings(*nodes: DOMNode) -> list[KeyBinding]:
    """Return the bindings of `nodes` that have a description, one for each key."""
    return list(
        {
            binding.key: binding for binding in collect_bindings(nodes) if binding.description
        }.values()
    )


def list_hints(focused_node: DOMNode) -> list[KeyBinding]:
    """Return the bindings with a hint that apply to `focused_node`, in display order."""
    nodes = focused_node.ancestors_with_self
    # An outer binding runs first, so it hides an inner one of the same key.
    owner_by_key = {binding.key: node for node in nodes for binding in collect_bindings([node])}
    visible_bindings = [
        binding
        for node in nodes
        for binding in collect_bindings([node])
        if binding.hint
        and isinstance(focused_node, binding.pane)
        and owner_by_key[binding.key] is node
    ]
    return sorted(visible_bindings, key=lambda binding: binding.hint_priority)
