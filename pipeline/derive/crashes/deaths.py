"""Finds the deaths of plugin processes. Any of these lines shows one, and they may come in any order:

  plugin process exited: path=terraform-provider-acme pid=7 error="exit status 2"     a bad exit
  provider.terraform-provider-acme: panic: runtime error: ...                         its traceback
  Error: The terraform-provider-acme plugin crashed!                                  the console's notice
  Error: Failed to load plugin schemas ... exec format error                          a failure to start
  vertex "acme_disk.a" error: Plugin did not respond                                  a lost call

One death usually shows several, and loses many calls. So they are read in that order, and each joins the nearest death
that fits it, and makes a new one only if none does.
"""

import re
from collections.abc import Sequence

from pipeline.derive.crashes.model import Death, Deaths
from pipeline.derive.crashes.panics import Crash
from pipeline.derive.crashes.providers import Providers
from pipeline.derive.era import BOXED_ERRORS, NET_RPC, Era
from pipeline.derive.errors import Error
from pipeline.derive.plugins import Plugins, Process
from pipeline.derive.walks.model import Visit, milliseconds
from pipeline.grammar.binaries import file_name, read_binary
from pipeline.grammar.start_failures import UNEXPLAINED, StartFailure, cause_in, read_start_failures
from pipeline.runs.run import Run, between
from pipeline.scan.messages.banner import Cancelled, Interrupted, Shutdown
from pipeline.scan.messages.plugins import PluginExited, PluginLingered
from pipeline.scan.messages.rpc import RpcFailed

# How a lost call fails up to 0.11: `unexpected EOF`, `provider.acme: connection is shut down`. This must be the whole
# error. After a URL or other words, the same text is a live provider's trouble with its own API.
_NET_RPC_LOST = re.compile(
    r"(?:provider\.[\w.-]+: )?(?:unexpected EOF|connection is shut down|reading body (?:unexpected )?EOF|stream closed"
    r"|session shutdown|connection write timeout)$"
)
# From 0.12: `rpc error: code = Unavailable desc = transport is closing`, and from 0.15 `Plugin did not respond`. An
# error with a TLS handshake or a remote address in it is not about the connection to a plugin.
_GRPC_LOST = re.compile(
    r"Plugin did not respond|(?:[Ff]ailed to [^:]*provider[^:]*: )?rpc error: code = Unavailable desc = "
    r"(?:transport is closing|all SubConns|(?:error reading from server|connection error: desc = \"transport): "
    r"(?!.*(?:handshake|tcp(?! 127\.0\.0\.1))))"
)
_SCHEMA_ERRORS = ("Failed to load plugin schemas", "Could not load plugin", "failed to read ", "failed to retrieve ")
# The cause within such an error: `provider "registry.terraform.io/acme/db": Plugin did not respond`.
_SCHEMA_LOST = re.compile(r"provider\s+\"?([\w./-]+)\"?.{0,80}(?:Plugin did not respond|code = Unavailable)", re.DOTALL)
# `Request cancelled`. Ctrl-C gives this error too, so it joins a death that is known and never makes one.
_CANCELLED = re.compile(r"Request cancelled|rpc error: code = Canceled desc = (?:context canceled|grpc: the client)")
_START_TIMEOUT_MS = 59_000  # Terraform gives a plugin a minute to start, and a clock may have whole seconds.
_STDERR_LINES = 50  # Why a plugin did not start is looked for in this many lines below its start.
_SAME_DEATH_RECORDS = 200  # Two goroutines of one process may both panic. Within this many records, that is one death.
_CTRL_C_EXITS = ("signal: interrupt", "exit status 0xc000013a", "exit status 3221225786")  # The last two on Windows.


def read_deaths(
    run: Run,
    era: Era,
    plugins: Plugins,
    providers: Providers,
    crashes: Sequence[Crash],
    errors: Sequence[Error],
    open_visits: Sequence[Visit],
) -> list[Death]:
    deaths = Deaths()
    for process in plugins.processes:
        if (end := process.exit) and _is_bad_exit(run, process, end):
            kind, name = process.binary[:2] if process.binary else ("provider", None)
            deaths.add(Death(kind, name, end, process=process))
    for crash in crashes:
        if crash.is_plugin_death:
            _add_crash(deaths, crash)
    _add_start_failures(run, plugins, deaths, errors)
    _add_crash_notices(deaths, errors)
    if errors or run.has(RpcFailed):
        _add_lost_calls(run, era, providers, deaths, errors, open_visits)
    return sorted(deaths.all, key=lambda death: death.moment.seq)


def _add_crash_notices(deaths: Deaths, errors: Sequence[Error]) -> None:
    """`Error: The terraform-provider-acme plugin crashed!`"""
    for error in errors:
        if error.crashed_plugin and (binary := read_binary(error.crashed_plugin)):
            near = deaths.around(error.event.seq, binary.name)
            death = next((death for death in near if death.plugin in (binary.name, None)), None)
            death = death or deaths.add(Death(binary.kind, binary.name, error.event))
            death.plugin, death.is_announced = binary.name, True


def _is_bad_exit(run: Run, process: Process, end: PluginExited) -> bool:
    interrupt = run.first(Interrupted, Cancelled)
    if end.error is None:
        # Up to 0.11 an exit has no status or pid. But a healthy plugin exits only after Terraform logs
        # `waiting for all plugin processes to complete`, so an exit before that line is a death.
        shutdown = run.first(Shutdown)
        is_early = process.pid is None and shutdown is not None and end.seq < shutdown.seq and not interrupt
        return is_early and not (process.binary is None or process.binary.is_built_in)
    if end.error in _CTRL_C_EXITS:
        return False
    if end.error in ("signal: killed", "signal: terminated", "exit status 1"):
        # After `plugin failed to exit gracefully`, it is Terraform that kills the plugin, which on Windows shows as
        # status 1. That is no death, unless the plugin never connected: Terraform logs the same line then.
        lingered = between(run.of(PluginLingered), end.seq - 20, end.seq + 2) and not process.never_connected
        return not lingered and not (interrupt and interrupt.seq < end.seq)
    return True


def _add_start_failures(run: Run, plugins: Plugins, deaths: Deaths, errors: Sequence[Error]) -> None:
    """Adds the errors that say that a plugin did not start, and gives each plugin that never connected a cause.

    Such a plugin fails each time that it is tried. All its errors go to one death, unless the log shows more exits.
    """
    unconnected = [death for death in deaths.all if death.process and death.process.never_connected]
    unready = [death for death in deaths.all if not (death.process and death.process.ready)]
    first_of = {death.plugin: death for death in reversed(unconnected + unready)}
    failure_of: dict[str | None, StartFailure] = {}
    for error in errors:
        if "provisioner error" in error.summary:  # It quotes a command's output, which may be another Terraform's.
            continue
        for failure in read_start_failures(f"{error.summary}\n{error.detail or ''}"):
            name = failure.binary.name if failure.binary else error.address and error.address.plugin
            if failure.cause == UNEXPLAINED and name not in first_of and _is_start_interrupted(run, plugins, error):
                continue
            death = first_of.get(name) or (next(iter(first_of.values()), None) if name is None else None)
            if death is None:
                death = first_of[name] = Death(failure.binary.kind if failure.binary else "provider", name, error.event)
                deaths.add(death)
            death.start_failure = failure_of.setdefault(death.plugin, failure)
            death.lost.append(error)
    for death in unconnected:
        failure = failure_of.get(death.plugin) or StartFailure(None, UNEXPLAINED, is_silent=True)
        if failure.cause == UNEXPLAINED and death.process:
            failure = failure._replace(cause=_cause_in_log(run, death.process) or UNEXPLAINED)
        death.start_failure = failure


def _is_start_interrupted(run: Run, plugins: Plugins, error: Error) -> bool:
    """Ctrl-C reaches plugins too. If one is still starting, it ends in silence, and Terraform calls it invalid."""
    if (interrupt := run.first(Interrupted, Cancelled)) and interrupt.seq < error.event.seq:
        return True
    return any(one.exit and one.exit.error in _CTRL_C_EXITS and not one.ready for one in plugins.processes)


def _cause_in_log(run: Run, process: Process) -> str | None:
    """Why a plugin did not start, from how long Terraform waited or from what the plugin wrote to stderr."""
    if (milliseconds(process.anchor.at, process.exit.at if process.exit else None) or 0) >= _START_TIMEOUT_MS:
        return "start_timeout"
    text, name = run.text(process.anchor.seq, limit=_STDERR_LINES), file_name(process.path)
    stderr = [line for line, writer in zip(text.lines, text.processes, strict=True) if writer == name]
    return cause_in("\n".join([*stderr, (process.exit and process.exit.error) or ""]))


def _add_crash(deaths: Deaths, crash: Crash) -> None:
    """Gives a traceback to the nearest death of its plugin that has none yet, or else to one just beside it."""
    name, anchor = crash.binary and crash.binary.name, crash.relayed or crash.anchor
    version = crash.binary and crash.binary.version
    own = [
        death
        for death in deaths.around(anchor.seq, name)
        if (name is None or death.plugin in (name, None)) and _may_be_version(death, version)
    ]
    fitting = [death for death in own if not death.crashes]
    fitting += [death for death in own if abs(death.anchor.seq - anchor.seq) <= _SAME_DEATH_RECORDS]
    death = fitting[0] if fitting else deaths.add(Death(crash.origin or "provider", name, anchor))
    death.crashes.append(crash)
    death.plugin = death.plugin or name


def _may_be_version(death: Death, version: object) -> bool:
    """Whether the death may be of this version of the plugin. A report may show crashes of two versions."""
    known = death.crash.binary.version if death.crash and death.crash.binary else None
    return known is None or version in (None, known)


def _add_lost_calls(
    run: Run,
    era: Era,
    providers: Providers,
    deaths: Deaths,
    errors: Sequence[Error],
    open_visits: Sequence[Visit],
) -> None:
    forced = run.first(Cancelled)  # After a second Ctrl-C, Terraform itself drops the calls in flight.
    lost: list[tuple[Error, str | None]] = []  # Each with the name of its provider.
    cancelled = []
    for error in errors:
        name = error.address and providers.of(error.address)
        if forced and forced.seq < error.event.seq:
            break
        if _is_grpc_loss(error, era) or _is_net_rpc_loss(error, era):
            lost.append((error, name or _named_in(error.summary)))
        elif error.summary.startswith(_SCHEMA_ERRORS) and (
            schema := _SCHEMA_LOST.search(f"{error.summary} {error.detail}")
        ):
            lost.append((error, schema[1].rpartition("/")[2]))
        elif _CANCELLED.match(error.summary):
            cancelled.append((error, name))

    # Errors that name a known provider go first, so that the others can join their death.
    for error, name in sorted(lost, key=lambda item: (item[1] is None, not providers.is_known(item[1]))):
        death = _death_behind(deaths, providers, name, error.event.seq)
        if death is None:
            in_flight = {providers.of(visit.address) for visit in open_visits}
            death = deaths.add(
                Death("provider", name or (in_flight.pop() if len(in_flight) == 1 else None), error.event)
            )
        death.plugin = death.plugin or name
        death.lost.append(error)
        death.has_own_losses |= error.address is not None and error.address.plugin == death.plugin
    for error, name in cancelled:
        if death := _death_behind(deaths, providers, name, error.event.seq):
            death.lost.append(error)
    _add_failed_rpcs(run, deaths, forced)


def _add_failed_rpcs(run: Run, deaths: Deaths, forced: Cancelled | None) -> None:
    """`plugin.(*GRPCProvider).ReadResource: error="..."` names no plugin, so it goes to the death nearest in time."""
    for event in run.of(RpcFailed):
        is_lost = _GRPC_LOST.match(event.error.replace('\\"', '"')) and not (forced and forced.seq < event.seq)
        if is_lost and not deaths.all:
            deaths.add(Death("provider", None, event))
        if (is_lost or _CANCELLED.match(event.error)) and (near := deaths.around(event.seq, None)):
            min(near, key=lambda death: abs((death.anchor.at or 0) - (event.at or 0))).failed_calls.append(event)


def _is_grpc_loss(error: Error, era: Era) -> bool:
    """From 0.15 a lost call is `Plugin did not respond`, so `rpc error` is then from the provider's own gRPC API."""
    is_reworded = era.has(BOXED_ERRORS)
    return bool(_GRPC_LOST.match(error.summary)) and not (is_reworded and error.summary.startswith("rpc error"))


def _is_net_rpc_loss(error: Error, era: Era) -> bool:
    """`unexpected EOF` is a lost call only in a run known to be of 0.11 or earlier. Later it is a provider's own."""
    return bool(_NET_RPC_LOST.match(error.summary) and era.has(NET_RPC))


def _named_in(summary: str) -> str | None:
    """`acme` in `provider.acme: unexpected EOF`, or in `provider "registry.terraform.io/example/acme"`."""
    named = re.search(r'provider(?:\.| ")(?:[\w.-]+/[\w-]+/)?([\w-]+)', summary)
    return named[1] if named else None


def _death_behind(deaths: Deaths, providers: Providers, name: str | None, seq: int) -> Death | None:
    """The nearest death that can have lost a call to the provider `name`. One of that very name is best."""
    near = deaths.around(seq, name)
    # A provisioner's death fails resources of any provider. And `name` may be only a type's prefix, which no plugin of
    # the run has. Then a plugin that is seen to have died will do, unless its resources go by its own name.
    others = (
        death
        for death in near
        if name is None
        or death.plugin is None
        or death.kind == "provisioner"
        or (not providers.is_known(name) and (death.crashes or death.process) and not death.has_own_losses)
    )
    return next((death for death in near if death.plugin == name), None) or next(others, None)
