"""Tells which provider serves a resource.

That is usually the first word of its type: `aws` for `aws_instance`. But `google-beta` serves `google_*` too. So a log
line that links the resource to its provider wins, and so does a plugin `NAME-*` if the run has no plugin `NAME`.
"""

from functools import cached_property

from pipeline.derive.plugins import Plugins
from pipeline.grammar.addresses import Address, read_address
from pipeline.runs.run import Run
from pipeline.scan.messages.graph import ProviderLinked


class Providers:
    def __init__(self, run: Run, plugins: Plugins) -> None:
        self._run = run
        self._known = [name for kind, name in plugins.by_name if kind == "provider"]

    @cached_property
    def _linked(self) -> dict[str, str]:
        return {read_address(event.vertex).block: event.provider for event in self._run.of(ProviderLinked)}

    def of(self, address: Address) -> str | None:
        implied = self._linked.get(address.block) or address.plugin
        if implied in self._known or implied is None:
            return implied
        return next((name for name in self._known if name.startswith(f"{implied}-")), implied)

    def is_known(self, name: str | None) -> bool:
        """Whether the run shows a provider of this name."""
        return name in self._known
