"""Messages about core's work outside its walks: installing, locking, reading and writing state, and prompting."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class BackendEvent(Event):
    """A step that is not part of any walk."""


class InWorkspace(BackendEvent):
    workspace: str | None


class StateRequested(InWorkspace):
    """From 0.12, logged before the lock is taken and again after. Most remote backends read the state both times."""


class LockRequested(InWorkspace):
    """From 0.12, core logs this for every backend."""


class Prompted(InWorkspace):
    """Core asks for approval, or for the value of a variable."""


class RemoteRunLinked(InWorkspace):
    """The link to a run that HCP Terraform or Terraform Enterprise carries out."""


class LockTried(BackendEvent):
    """One attempt to take the lock. Only some backends log it."""


class LockAwaited(BackendEvent):
    """`Acquiring state lock`, which the console prints once locking has taken 400 ms."""


class LockTaken(BackendEvent):
    """The lock is held. Only some backends log it."""


class LockReleased(BackendEvent):
    """The lock has been released, or is about to be."""


class StateFetched(BackendEvent):
    """A backend begins a download, which may also be for a write or for a `terraform_remote_state`."""


class StateSaved(BackendEvent):
    is_start: bool  # This is the line with which, from 1.4, each write of a remote state begins.


class Installing(BackendEvent):
    """A module or a provider is looked up or fetched."""


class Declined(BackendEvent):
    """The plan was not approved."""


class MovedOn(BackendEvent):
    """Core has begun some other step. This only serves to show that the step before is over."""


_BACKEND = "(?:backend/local|backend/remote|cloud): "
_WORKSPACE = r'for workspace "(?P<workspace>[^"]*)"'
_NAMED = r"(?:backend-\w+: )?"  # From 1.6 some backends log under their names.
_APPROVAL = "(?:Do you (?:want to perform these|really want to destroy)|Would you like to (?:update|invoke) the)"

SHAPES = (
    Shape(
        StateRequested,
        f"{_BACKEND}(?:requesting state manager|reading remote state) {_WORKSPACE}",
        {'backend/local: reading remote state for workspace "prod"': ("prod",)},
    ),
    Shape(
        LockRequested,
        f"{_BACKEND}requesting state lock {_WORKSPACE}",
        {'cloud: requesting state lock for workspace "net-prod"': ("net-prod",)},
    ),
    Shape(
        LockTried,
        r"statemgr\.Filesystem: locking |LOCK https?:|Uploading s3 locking object"
        f"|{_NAMED}(?:Attempting to lock|Locking) remote state",
        {
            "statemgr.Filesystem: locking terraform.tfstate using fcntl flock": (),
            "LOCK http://127.0.0.1/state": (),
            "backend-s3: Attempting to lock remote state (S3 Native only)...: tf_backend.operation=Lock": (),
        },
        is_proof=False,
    ),
    Shape(
        LockTaken,
        rf"statemgr\.Filesystem: writing lock metadata|{_NAMED}Locked remote state",
        {"statemgr.Filesystem: writing lock metadata to .lock.info": (), "backend-s3: Locked remote state": ()},
    ),
    Shape(
        LockReleased,
        rf"statemgr\.Filesystem: unlock|UNLOCK https?:|{_NAMED}(?:Attempting to unlock|unlocking) remote state",
        {"statemgr.Filesystem: unlocking terraform.tfstate": (), "UNLOCK https://example.com/state": ()},
        is_proof=False,
    ),
    Shape(
        StateFetched,
        f'Executing HTTP remote state request for: "get state"|{_NAMED}Downloading remote state',
        {'Executing HTTP remote state request for: "get state"': (), "backend-s3: Downloading remote state": ()},
    ),
    Shape(
        StateSaved,
        r"(?P<is_start>(?:states/remote|cloud/state): state read serial)"
        rf"|statemgr\.Filesystem: (?:writing|creating backup) snapshot|{_NAMED}Uploading remote state",
        {
            "states/remote: state read serial is: 3; serial is: 3": (True,),
            "statemgr.Filesystem: writing snapshot at terraform.tfstate": (False,),
            "Uploading remote state to S3: &s3.PutObjectInput{}": (False,),
        },
    ),
    Shape(
        Prompted,
        r'command: asking for input: (?:.* in workspace \\"(?P<workspace>[^"\\]*))?',
        {
            r'command: asking for input: "\nDo you want to perform these actions in workspace \"prod\"?"': ("prod",),
            'command: asking for input: "var.region"': (None,),
        },
    ),
    Shape(
        Installing,
        r"ModuleInstaller: installing child|Module installer: begin |providercache\.Dir\.(?:InstallPackage|LinkFrom)"
        r"|Service discovery for registry\.|Querying available versions of provider |getting provider \S+ version",
        {
            "Module installer: begin net": (),
            "providercache.Dir.InstallPackage: installing example.com/x/acme v1.2.3 from /srv/mirror": (),
            'getting provider "acme" version "1.2.3"': (),
        },
        is_proof=False,
    ),
    Shape(
        MovedOn,
        _BACKEND + r"(?:\w+ calling [A-Z]|populating |building context |retrieving \w+ state snapshot"
        r"|running validation|requesting interactive input|plan operation completed|starting \w+ operation)"
        r"|building apply graph to check|terraform\.NewContext: starting|Meta\.Backend: |checking for provisioner in ",
        {
            "backend/local: apply calling Apply": (),
            "backend/local: populating backendrun.LocalRun from plan file": (),
            'checking for provisioner in "."': (),
        },
        is_proof=False,
    ),
)

CONSOLE_SHAPES = (
    Shape(
        LockAwaited,
        r"\s*(?:Acquiring state lock\. This may|Waiting for the manually locked workspace)",
        {"Acquiring state lock. This may take a few moments...": ()},
    ),
    Shape(
        LockReleased,
        r"\s*Releasing state lock\. This may",
        {"Releasing state lock. This may take a few moments...": ()},
        is_proof=False,
    ),
    Shape(
        Prompted,
        rf'\s*{_APPROVAL}(?:[^"]*"(?P<workspace>[^"]*)")?',
        {
            "Do you want to perform these actions?": (None,),
            'Do you really want to destroy all resources in workspace "prod"?': ("prod",),
        },
        is_proof=False,
    ),
    Shape(
        RemoteRunLinked,
        r"\s*https://[^/ ]+/app/[^/ ]+/(?P<workspace>[^/ ]+)/runs/run-\w+\s*$",
        {"https://tfe.example.com/app/acme/net-prod/runs/run-4fXq": ("net-prod",)},
        is_proof=False,
    ),
    Shape(
        Installing,
        r"\s*(?:- (?:Finding|Installing|Reusing previous version of|Downloading plugin for|Checking for available) "
        r"|Downloading \S+ (?:\S+ )?for \S+\.\.\.)",
        {"- Installing example/acme v1.2.3...": (), "Downloading example/net/acme 1.0.0 for net...": ()},
        is_proof=False,
    ),
    Shape(Declined, r"\s*(?:Apply|Destroy) (?:cancelled|discarded)\.", {"Apply cancelled.": ()}, is_proof=False),
)
