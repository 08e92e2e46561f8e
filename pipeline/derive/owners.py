"""Tells whose failure a crash, a death or an error is: which program, in which version, should get the report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pipeline.derive.crashes.blame import Blame
from pipeline.derive.crashes.panics import Crash
from pipeline.derive.crashes.providers import Providers
from pipeline.derive.errors import Error
from pipeline.derive.identity import Identity
from pipeline.derive.plugins import Plugins
from pipeline.grammar.binaries import Binary
from pipeline.grammar.causes import read_cause
from pipeline.grammar.error_fields import read_installed_provider
from pipeline.grammar.error_signatures import ErrorRules
from pipeline.scan.messages.hosts import TestStepFailed

# `provider "registry.terraform.io/hashicorp/aws"`, `provider "provider[\"registry.terraform.io/hashicorp/aws\"]"`
_NAMED_PROVIDER = re.compile(r'\b[Pp]rovider\s+"(?:provider\[\\")?(?:[\w.-]+/)*([a-z][\w-]*)\\?"')


class Owner(NamedTuple):
    program: str | None = None
    version: str | None = None
    plugin: str | None = None


@dataclass(frozen=True)
class Owners:
    identity: Identity
    plugins: Plugins
    providers: Providers
    blames: Sequence[Blame]
    rules: ErrorRules

    def of_plugin(self, kind: str, name: str | None) -> Owner:
        """For a plugin that is built into Terraform, the program is Terraform."""
        known = self.plugins.by_name.get((kind, name or ""))
        return self._of_binary(known.binary if known else Binary(kind, name)) if name else Owner()

    def _of_binary(self, binary: Binary) -> Owner:
        if binary.is_built_in or binary.name == "terraform":
            return Owner(self.identity.tool, self.identity.version, binary.name)
        return Owner(binary.program, binary.version or self.plugins.version_of(binary.kind, binary.name), binary.name)

    def of_crash(self, crash: Crash) -> Owner:
        if crash.origin == "core":
            return Owner(self.identity.tool, self.identity.version)
        exited = (one.death.process.binary for one in self.blames if one.death.process and crash in one.death.crashes)
        if (binary := crash.binary or next(exited, None)) is None:
            return Owner()
        owner = self._of_binary(binary)
        # If the log has no version, the stack's paths may: `terraform-provider-acme@v1.2.3/disk.go`.
        built_from = (frame.module_version for frame in crash.dump.frames if f"{binary.program}@" in (frame.file or ""))
        version = owner.version or next(built_from, None)
        return owner._replace(version=version and version.removeprefix("v"))

    def of_error(self, error: Error) -> Owner:
        """Terraform, for its own kinds of error. Otherwise the first provider that one of these shows:

        the error's text, its resource, the provider's own record of it, or a death that lost its call.
        """
        has_core_category = read_cause(error.summary, error.detail).category in (
            "core_bug",
            "state_lock",
            "provisioner",
        )
        if has_core_category or self.rules.is_from_core(error.summary):
            return Owner(self.identity.tool, self.identity.version)
        named = _NAMED_PROVIDER.search(f"{error.summary} {error.detail or ''}")
        name = named[1] if named else error.subject and self.providers.of(error.subject)
        if not name and (record := error.record):
            name = self.plugins.writer_of(record.process, record.provider_address)
        return self.of_plugin("provider", name or self._dead_providers.get(error))

    @cached_property
    def _dead_providers(self) -> dict[Error, str | None]:
        """For each error of a lost call, the provider that died."""
        deaths = (blame.death for blame in self.blames)
        return {error: death.plugin for death in deaths if death.kind == "provider" for error in death.lost}

    def signature_of(self, error: Error) -> str:
        """The error's signature. If it has no resource type, the provider is added, to keep providers' errors apart."""
        signature = self.rules.sign(error.summary, error.detail, error.resource_type)
        installed = read_installed_provider(f"{error.summary} {error.detail or ''}")
        plugin = None if error.resource_type else self.of_error(error).plugin or (installed and installed.name)
        return f"{signature} | provider {plugin}" if plugin else signature

    def names_no_cause(self, error: Error) -> bool:
        """Whether the error is too general for its signature to mean anything.

        That includes a failed test step that names no resource, since it reads the same in every provider's tests.
        """
        is_bare_test_step = isinstance(error.event, TestStepFailed) and not error.address
        return is_bare_test_step or self.rules.is_generic(error.summary, error.detail)
