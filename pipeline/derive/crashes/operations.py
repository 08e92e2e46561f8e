"""What a call to a plugin was doing, in terms that are the same for every release.

  up to 0.13   root: eval: *terraform.EvalRefresh, err: unexpected EOF                   the eval node
  from 0.15    ... failed to respond to the plugin.(*GRPCProvider).ReadResource call.    the RPC

Both of these are the operation `refresh`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.derive.calls.rpcs import todays_name
from pipeline.derive.errors import Error
from pipeline.derive.walks.model import APPLYING_WALKS, Visit
from pipeline.grammar.caching import remembered
from pipeline.scan.messages.graph import EarlyVisitStarted
from pipeline.scan.messages.steps import ApplyFailed, Diffing

# The operation for each RPC, by its name in net/rpc (up to 0.11), in gRPC or in a plugin SDK.
_OPERATION_OF_RPC = {
    r"Get.*Schemas?|GetMetadata|Resources|DataSources": "schema",
    r"Input": "input",
    r"Validate.*": "validate",
    r"ConfigureProvider": "configure",
    r"UpgradeResource.*": "upgrade",
    r"Refresh.*|ReadResource": "refresh",
    r"(Simple)?Diff|PlanResourceChange": "plan",
    r"Apply.*|(Create|Update|Delete)Resource": "apply",
    r"ReadData.*": "read",
    r"Import.*": "import",
    r"ProvisionResource": "provision",
    r"Stop": "stop",
}
# The eval nodes that call a plugin.
_OPERATION_OF_NODE = {
    "EvalInitProvider": "start",
    "EvalInitProvisioner": "start",
    "EvalInputProvider": "input",
    "EvalValidateResource": "validate",
    "EvalValidateProvider": "validate",
    "EvalValidateProvisioner": "validate",
    "EvalConfigProvider": "configure",
    "EvalReadState": "upgrade",
    "EvalReadStateDeposed": "upgrade",
    "EvalRefresh": "refresh",
    "EvalDiff": "plan",
    "EvalApply": "apply",
    "EvalReadDataApply": "read",
    "EvalReadDataDiff": "read",
    "EvalReadData": "read",
    "evalReadDataRefresh": "read",
    "evalReadDataPlan": "read",
    "evalReadDataApply": "read",
    "EvalImportState": "import",
    "EvalApplyProvisioners": "provision",
}
# In the detail of "Plugin did not respond": `failed to respond to the plugin.(*GRPCProvider).ReadResource call`.
_FAILED_CALL = re.compile(r"\(\*GRPCProvi\w+\)\.(\w+)")


@dataclass(frozen=True)
class Activity:
    operation: str | None = None
    rpc: str | None = None
    eval_node: str | None = None  # The node that made the call.
    reported_by: str | None = None  # The node that logged its error.


@remembered
def operation_of(rpc: str, plugin_kind: str) -> str:
    found = next(
        (name for pattern, name in _OPERATION_OF_RPC.items() if re.fullmatch(pattern, todays_name(rpc))), "other"
    )
    return "provision" if found == "apply" and plugin_kind == "provisioner" else found


def nodes_for(operation: str | None) -> list[str]:
    return [node for node, served in _OPERATION_OF_NODE.items() if served == operation]


def activity_of(error: Error | None, visit: Visit | None, plugin_kind: str) -> Activity:
    """What a failed or unfinished visit was doing: by its error's eval node, else its error's text, else its steps."""
    reporter = error.reporter.node if error and error.reporter else None
    # EvalApplyPost calls nothing. It logs the error that EvalApply or EvalApplyProvisioners got.
    applier = "EvalApplyProvisioners" if plugin_kind == "provisioner" else "EvalApply"
    node = applier if reporter == "EvalApplyPost" else reporter
    if node in _OPERATION_OF_NODE:
        return Activity(_OPERATION_OF_NODE[node], None, node, reporter)
    if error and (call := _FAILED_CALL.search(error.detail or "")):
        return Activity(operation_of(call[1], plugin_kind), todays_name(call[1]))
    if error and (isinstance(error.event, ApplyFailed) or re.search("schema|not load plugin", error.summary)):
        return Activity("apply" if isinstance(error.event, ApplyFailed) else "schema")
    if visit is None or not visit.is_resource:
        return Activity()
    if visit.applying or (not visit.is_logged and visit.walk.kind in APPLYING_WALKS and visit.action != "read"):
        return Activity(_OPERATION_OF_NODE[applier])
    if isinstance(visit.start, EarlyVisitStarted):
        return Activity("plan" if isinstance(visit.work, Diffing) else visit.walk.kind)
    return Activity("read" if visit.address.mode == "data" and visit.walk.kind != "validate" else None)


def shared(values: Iterable[str | None]) -> str | None:
    """The value that all have, leaving out the unknown ones. None if they differ."""
    known = set(values) - {None}
    return known.pop() if len(known) == 1 else None
