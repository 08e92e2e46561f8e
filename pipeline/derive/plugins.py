"""Finds a run's plugins, and each process that they ran as.

  provider: starting plugin: path=.../terraform-provider-acme_v1.2.3 args=[...]
  provider: plugin started: path=.../terraform-provider-acme_v1.2.3 pid=7        from 0.12
  provider.terraform-provider-acme_v1.2.3: plugin address: network=unix ...      it is ready
  provider: plugin process exited: path=.../terraform-provider-acme_v1.2.3 pid=7

From 0.12 one plugin is started many times in a run: for its schema, and then in each walk.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property

from pipeline.grammar.binaries import Binary, file_name, read_binary
from pipeline.runs.run import Run, between
from pipeline.scan.events import Event
from pipeline.scan.messages.console import ErrorShown, TraceAnnounced
from pipeline.scan.messages.plugins import (
    PluginAwaited,
    PluginConnected,
    PluginExited,
    PluginFound,
    PluginReady,
    PluginStarted,
    PluginStarting,
    ProcessEvent,
    ProviderFound,
)

_MAX_ALIVE = 200  # Only this many of the latest processes are searched for one that is still running.


@dataclass(eq=False)
class Process:
    binary: Binary | None  # None for a built-in plugin whose start the log does not show.
    path: str
    anchor: Event  # Its first line, which gives it its id. That is its exit, if its start is not in the log.
    start: Event | None = None
    ready: Event | None = None
    exit: PluginExited | None = None
    pid: int | None = None
    never_connected: bool = False  # It exited while Terraform was waiting for its handshake. Known from 0.12.


@dataclass
class Plugin:
    binary: Binary
    path: str | None = None
    version_from: str | None = None
    starts: int = 0


@dataclass
class Plugins:
    processes: list[Process] = field(default_factory=list)
    by_name: dict[tuple[str, str], Plugin] = field(default_factory=dict)  # By kind and name.

    @property
    def platform(self) -> str | None:
        return next((p.binary.platform for p in self.processes if p.binary and p.binary.platform), None)

    def writer_of(self, process: str | None, provider_address: str | None) -> str | None:
        """The provider that logged a record. A JSON log does not name the process, so then the run's only provider.

        The record's `tf_provider_addr` comes last, since a provider declares that itself and may get it wrong.
        """
        if binary := read_binary(process or ""):
            return binary.name
        started = self._started_providers
        return started[0] if len(started) == 1 else provider_address and provider_address.rpartition("/")[2]

    @cached_property
    def _started_providers(self) -> list[str | None]:
        return list({one.binary.name for one in self.processes if one.binary and one.binary.kind == "provider"})

    def version_of(self, kind: str, name: str) -> str | None:
        plugin = self.by_name.get((kind, name))
        return plugin.binary.version if plugin else None

    def _latest(self, seq: int) -> list[Process]:
        """The last _MAX_ALIVE processes that started before record `seq`."""
        stop = bisect_left(self.processes, seq, key=lambda process: process.anchor.seq)
        return self.processes[max(stop - _MAX_ALIVE, 0) : stop]

    def last_built_in(self, seq: int) -> Binary | None:
        started = (process.binary for process in reversed(self._latest(seq)) if process.binary)
        return next((binary for binary in started if binary.is_built_in), None)

    def outlives(self, binary: Binary | None, seq: int) -> bool:
        """Whether each process of the plugin that was alive at `seq` later exited cleanly, so that none crashed there.

        Always False before 0.12, where an exit has no pid or status.
        """
        alive = [
            process
            for process in self._latest(seq)
            if binary
            and process.binary
            and process.binary.name == binary.name
            # A bad exit above `seq` still counts, since a dying plugin's traceback may be logged after its exit.
            and not (process.exit and process.exit.seq < seq and process.exit.error is None)
        ]
        return bool(alive) and all(p.pid is not None and p.exit and p.exit.error is None for p in alive)

    def note(self, binary: Binary | None, path: str | None = None, version_from: str = "log") -> None:
        """Adds the plugin, or whatever is not yet known of it. So the best evidence must be noted first."""
        if binary is None:
            return
        plugin = self.by_name.setdefault((binary.kind, binary.name), Plugin(binary._replace(version=None), path))
        known = plugin.binary
        if binary.version and not known.version:
            plugin.version_from = version_from
        plugin.binary = known._replace(version=known.version or binary.version, address=known.address or binary.address)


def read_plugins(run: Run) -> Plugins:
    plugins = Plugins(_read_processes(run))
    for process in plugins.processes:
        if process.binary:
            plugins.note(process.binary, process.path)
            plugins.by_name[process.binary.kind, process.binary.name].starts += 1
    crashed = filter(None, (event.crashed_binary for event in run.of(ErrorShown)))
    for name in (*run.span.processes, *(event.binary for event in run.of(TraceAnnounced)), *crashed):
        plugins.note(read_binary(name))
    _note_found_plugins(run, plugins)
    for address, version in run.segment.report.providers.items():
        if address:
            plugins.note(_addressed(address, version), version_from="report")
    note_unnamed_version(run, plugins, {name for _, name in plugins.by_name})
    return plugins


def note_unnamed_version(run: Run, plugins: Plugins, names: Set[str]) -> None:
    """An issue form's `Provider version` field names no provider. It counts if the run shows only one."""
    if len(names) == 1 and (version := run.segment.report.providers.get("")):
        plugins.note(_addressed(min(names), version), version_from="report")


def _note_found_plugins(run: Run, plugins: Plugins) -> None:
    """Notes the plugins that Terraform found on disk or installed: `- Installed example/acme v1.2.3`.

    It lists every version that lies in a mirror or a cache, and need not run any given one. So versions that were
    installed for this run win, and if several are still left, the plugin is noted with no version.
    """
    found: dict[tuple[str, str], dict[Binary, str | None]] = defaultdict(dict)  # The path is None if it was installed.
    for event in run.of(PluginFound, ProviderFound):
        if isinstance(event, ProviderFound):
            named = _addressed(event.address, event.version)
            copies = found[named.kind, named.name]
            copies[named] = copies.get(named, event.path) and event.path
        elif isinstance(event, PluginFound) and (binary := read_binary(event.path)):
            found[binary.kind, binary.name][binary] = event.path
    for key, copies in found.items():
        installed = {copy.version for copy, path in copies.items() if path is None}
        versions = installed or {copy.version for copy in copies}
        for binary, path in reversed(copies.items()):
            if binary.version in versions:
                plugins.note(binary if len(versions) == 1 else Binary(*key), None if installed else path)


def _addressed(address: str, version: str | None) -> Binary:
    return Binary("provider", address.rpartition("/")[2], version, address if address.count("/") == 2 else None)


def _read_processes(run: Run) -> list[Process]:
    processes: list[Process] = []
    running: dict[str, list[Process]] = defaultdict(list)
    for event in run.of(PluginStarting, PluginStarted, PluginReady, PluginExited):
        # The plugin's own `plugin address:` line has no pid, so it goes to its oldest process that is not ready.
        if not isinstance(event, ProcessEvent):
            starting = (p for path, alive in running.items() if file_name(path) == event.process for p in alive)
            if first := next((p for p in starting if p.ready is None), None):
                first.ready = event
            continue
        if not event.path:
            continue
        alive, end = running[event.path], event if isinstance(event, PluginExited) else None
        if isinstance(event, PluginStarting):
            process, args = None, event.args
        else:
            # `plugin started` gives its pid to a process that has none yet. An exit is found by its pid.
            process, args = next((p for p in alive if p.pid == (event.pid if end else None)), None), None
        if process is None:
            binary = read_binary(event.path, args)
            if binary is None and not file_name(event.path).startswith(("terraform", "tofu")):
                continue
            process = Process(binary, event.path, event, start=None if end else event)
            processes.append(process)
            alive.append(process)
        process.pid = event.pid
        if end:
            process.exit = end
            # `using plugin: version=5` shows a handshake, but names no plugin. So if another plugin connects meanwhile,
            # this one is not known to have failed.
            awaited = between(run.of(PluginAwaited), process.anchor.seq, end.seq)
            connected = between(run.of(PluginConnected), process.anchor.seq, end.seq)
            process.never_connected = process.pid is not None and bool(awaited) and not (connected or process.ready)
            alive.remove(process)
    return processes
