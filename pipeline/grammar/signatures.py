"""Gives a crash its signature: a text that stays the same for one bug, across users and releases.

  schema.ResourceData.Get < flattenRules: nil pointer dereference

The frames come innermost first, and `<` reads "called by". They are a few library frames from the top of the stack, and
then the first frame of the crashing program's own code. The message follows, without the values in it. Files and line
numbers are left out, since they change with each release.

Which frames count, and how a message is rewritten, is in signature_rules.toml, which a maintainer can edit.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from pipeline.errors import EtlError
from pipeline.grammar.binaries import file_name
from pipeline.grammar.caching import remembered
from pipeline.grammar.error_signatures import ErrorRules
from pipeline.grammar.function_names import name_of
from pipeline.grammar.rewrites import Rewrites, any_of
from pipeline.grammar.stacks import Frame, crash_site, package_of
from pipeline.settings import SIGNATURE_RULES

NO_MESSAGE = "no message"
_FINGERPRINT_FRAMES = 8
_MIN_RECURSIONS = 3  # A function is part of a recursion if it is on the stack this often. Twice may just lead up to it.


class CrashClass(NamedTuple):
    """One `[[classes]]` entry of the rules: a kind of crash, such as a stack overflow, with its own frames."""

    name: str
    message: re.Pattern[str]
    kinds: Sequence[str]
    frames: str
    blames_libraries: bool = False


@dataclass(frozen=True)
class Signature:
    text: str
    message_class: str  # The message without its values, or the name of its CrashClass.
    notes: list[str]  # For each frame from the top to the last that is kept: whether it is kept, and why.
    own_depth: int | None  # Depth of the program's own frame, if the signature ends in one.
    fingerprint: list[str]  # `function file` of the top frames, with `*` before the program's own. For near matches.
    # The signature's frames down to the one at fault. Crashes that differ only in its callers share it.
    fault: str | None
    fault_depth: int | None


class _Call(NamedTuple):
    """A frame that the rules do not drop, with the names that a signature may show for it."""

    depth: int
    function: str  # In full, as the rules match it.
    frame: Frame
    package: str
    name: str


class Rules:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sign = remembered(self._sign)  # Many reports of one crash have the same message and frames.
        try:
            self._load(tomllib.loads(text))
        except KeyError as error:
            raise EtlError(f"The signature rules lack the key {error}.") from error
        except re.error as error:
            raise EtlError(f"The signature rules have a bad pattern, {error.pattern!r}: {error}.") from error
        except (TypeError, ValueError) as error:
            raise EtlError(f"The signature rules cannot be read: {error}.") from error

    def _load(self, rules: dict[str, Any]) -> None:
        self.version = int(rules["version"])
        self._max_depth = int(rules["max_depth"])
        self._library_frames = int(rules["library_frames"])
        self._drop, self._library, self._core, self._plugin, self._keep_package = (
            any_of(rules["frames"][name]) for name in ("drop", "library", "core", "plugin", "keep_package")
        )
        # Rules of version 1 have neither of the next two keys. With these defaults they give the signatures that they
        # always gave. Any key that `errors` or `repositories` lacks is taken from the released rules.
        self._folds_recursion = bool(rules.get("fold_recursion", False))
        self._evaluator = any_of(rules["frames"].get("evaluator", []))
        self.errors = ErrorRules(_released()["errors"] | rules.get("errors", {}))
        repositories = _released()["repositories"] | rules.get("repositories", {})
        self.moves, self.trackers = Rewrites(repositories["moved"]), Rewrites(repositories["trackers"])
        self._rewrites = Rewrites(rules["messages"]["rewrites"])
        self._classes = [
            CrashClass(
                entry["name"],
                re.compile(entry["message"]),
                entry["kinds"],
                entry["frames"],
                entry.get("blames_libraries", False),
            )
            for entry in rules["classes"]
        ]

    def _sign(self, kind: str, message: str | None, stack: tuple[Frame, ...], origin: str | None) -> Signature:
        """`kind` is `panic`, `fatal` or `signal`. `origin` is `core` if it is Terraform itself that crashed."""
        label, wanted, blames_libraries = self._classify(kind, message)
        handlers = len(stack) - len(crash_site(stack))
        calls = self._counted_frames(stack, handlers, {"none": 0, "cycle": None}.get(wanted, self._max_depth))
        owned = self._owned_depths(calls, origin)
        if wanted == "cycle":
            kept = self._recursing_frame(calls, owned)
            fault = next(iter(kept), None)
        else:
            kept = self._top_frames(calls, owned)
            fault = _first_outside_stdlib(calls) if blames_libraries else self._frame_at_fault(calls, owned, origin)

        def path_to(last: _Call) -> str:
            above = [self._frame_text(call, owned) for call in kept if call.depth < last.depth]
            return " < ".join([*above, last.name if last.depth in owned else self._frame_text(last, owned)])

        notes = ["dropped: handles the panic"] * handlers + ["dropped: runtime or handler"] * (len(stack) - handlers)
        for call in calls:
            notes[call.depth] = kept.get(call, "skipped: library frame")
        frames = " < ".join(self._frame_text(call, owned) for call in kept)
        return Signature(
            text=f"{frames}: {label}" if frames else label,
            message_class=label,
            notes=notes[: max((call.depth for call in kept), default=-1) + 1],
            own_depth=next((call.depth for call in kept if call.depth in owned), None),
            fingerprint=[
                f"{'*' * (call.depth in owned)}{self._frame_text(call, owned)} {file_name(call.frame.file or '')}"
                for call in calls[: _FINGERPRINT_FRAMES if wanted == "top" else 0]
            ],
            fault=path_to(fault) if fault else None,
            fault_depth=fault.depth if fault else None,
        )

    def _classify(self, kind: str, message: str | None) -> tuple[str, str, bool]:
        """The message as a signature shows it, which frames to keep, and whether a library may be at fault."""
        if not message:
            return NO_MESSAGE, "top", False
        line = message.partition("\n")[0][:1000]
        for known in self._classes:
            if kind in known.kinds and known.message.search(line):
                return known.name, known.frames, known.blames_libraries
        return self._rewrites.applied(line).strip(" :") or "value with no text", "top", False

    def _counted_frames(self, stack: Sequence[Frame], start: int, most: int | None) -> list[_Call]:
        """The frames from depth `start` on that the rules do not drop, until `most` different functions are seen."""
        on_stack = {frame.function for frame in stack}
        counted = (depth for depth in range(start, len(stack)) if not self._drop(stack[depth].function))
        calls, seen = [], set()
        for depth in counted:
            frame = stack[depth]
            seen.add(frame.function if self._folds_recursion else depth)
            if most is not None and len(seen) > most:
                break
            name = name_of(frame, on_stack)
            function = frame.function if name.path == package_of(frame.function) else f"{name.path}.{name.function}"
            short = name.function or f"func@{file_name(frame.file or '?')}"
            calls.append(_Call(depth, function, frame, name.package, short))
        return calls

    def _owned_depths(self, calls: Sequence[_Call], origin: str | None) -> set[int]:
        """Depths of the frames that the crashing program owns."""
        candidates = [call for call in calls if not self._library(call.function)]
        is_own_code = self._core if origin == "core" else self._plugin
        owned = {call.depth for call in candidates if is_own_code(call.function)}
        if owned or origin == "core":
            return owned
        # No frame has a name such as `terraform-provider-acme`, but a plugin's module can be called anything. So take
        # the code that is no dependency: those come from Go's module cache (`@v1.2.3`) or from `vendor/`.
        return {
            call.depth
            for call in candidates
            if not (self._core(call.function) or call.frame.module_version or "/vendor/" in (call.frame.file or ""))
        }

    def _top_frames(self, calls: Sequence[_Call], owned: set[int]) -> dict[_Call, str]:
        """The frames of an ordinary crash's signature, each with the reason to keep it.

        They end at the program's first own frame, or earlier at one that evaluates the user's configuration.
        """
        end = next((call for call in calls if call.depth in owned or self._evaluator(call.function)), None)
        above, last = [call for call in calls if end is None or call.depth < end.depth], {}
        if end and end.depth in owned:
            last[end] = "kept: first frame that the program owns"
        elif end:
            last[end] = "kept: evaluates the configuration"
            # The path through a package such as cty depends on the type of the user's value. So below the top frame,
            # keep only those at which a package was entered.
            above[1:] = [call for call, caller in pairwise([*above[1:], end]) if call.package != caller.package]
        library: dict[str, _Call] = {}
        for call in above if self._folds_recursion else above[: self._library_frames]:
            library.setdefault(self._frame_text(call, owned), call)
        return dict.fromkeys(islice(library.values(), self._library_frames), "kept: library frame on top") | last

    def _frame_at_fault(self, calls: Sequence[_Call], owned: set[int], origin: str | None) -> _Call | None:
        """The first frame that is not in a shared library: those panic when they are misused, so the caller is at
        fault.
        """
        for call in calls:
            is_shared = self._library(call.function) or (origin != "core" and self._core(call.function))
            if call.depth in owned or self._evaluator(call.function) or not is_shared:
                return call
        return None

    def _recursing_frame(self, calls: Sequence[_Call], owned: set[int]) -> dict[_Call, str]:
        """The one frame that names a stack overflow.

        The stack may run out at any function of the recursion, so the top frame varies. Of the functions that recur,
        take the first in the alphabet, and prefer the program's own.
        """
        counts = Counter(call.function for call in calls)
        least = min(max(counts.values(), default=0), _MIN_RECURSIONS)
        cycle = (call for call in calls if counts[call.function] >= least)
        first = min(cycle, key=lambda call: (call.depth not in owned, self._frame_text(call, owned)), default=None)
        return {first: "kept: names the recursion"} if first else {}

    def _frame_text(self, call: _Call, owned: set[int]) -> str:
        """The frame as a signature shows it. The program's own functions have no package, so that they can move."""
        is_bare = call.depth in owned and not self._keep_package(call.function)
        return call.name if is_bare else f"{call.package}.{call.name}"


def _first_outside_stdlib(calls: Sequence[_Call]) -> _Call | None:
    """The first call outside Go's standard library, whose import paths do not start with a host name."""
    return next((call for call in calls if re.match(r"[^/]*\.[^/]*/|main\.|terraform-", call.function)), None)


def released_rules() -> Rules:
    return Rules(SIGNATURE_RULES.read_text("utf-8"))


@cache
def _released() -> dict[str, Any]:
    return tomllib.loads(SIGNATURE_RULES.read_text("utf-8"))
