"""What to do about an error. Only errors for which Terraform's own documentation has a remedy get one here."""

import re

from pipeline.grammar.causes import Cause
from pipeline.grammar.error_fields import Lock

# A pattern of the error's own words, and the step. The first that matches applies. `{}` is `terraform` or `tofu`.
_STEPS = {
    r"doesn't match any of the checksums|does not match any of the checksums": (
        "The lock file has no checksum for this package. If it was made on another platform, run "
        "`{} providers lock -platform=OS_ARCH` for each platform that you use. Otherwise the package has changed: "
        "find out why before you trust it."
    ),
    r"locked provider .* does not match configured version|must use (?:terraform|tofu) init -upgrade": (
        "Run `{} init -upgrade`, since the version in the lock file no longer meets the constraints."
    ),
    r"no available releases match the given constraints": (
        "Run `{} providers` to see which modules set these constraints, and change them so that one release meets all."
    ),
    r"does not have a provider named \S+/hashicorp/": (  # The namespace of a provider with no `source`.
        "Give the provider's `source` in `required_providers`, in every module that uses it. `{} providers` shows them."
    ),
    r"does not have a package available for your current platform": (
        "Choose a release of the provider that is built for this platform."
    ),
    r"^Backend configuration changed|Backend type changed": (
        "Run `{0} init -migrate-state` to move the state, or `{0} init -reconfigure` to leave it where it is."
    ),
    r"^Inconsistent dependency lock file": "Run `{} init`, with `-upgrade` if the constraints have changed.",
    r"^(?:Required plugins are not installed|Module not installed|Module source has changed|Could not load plugin"
    r"|Backend initialization required|Missing required provider)": "Run `{} init`.",
    r"^Saved plan is stale": "Make a new plan, since the state has changed after this one was made.",
    r"^Cycle: (?!.*\(destroy)": "Remove one of the references or `depends_on` between these. `{} graph -draw-cycles "
    "-type=plan` draws them.",
    r"^Instance cannot be destroyed": "Change what makes the plan destroy it, or remove `prevent_destroy` if "
    "that is meant.",
    r"^Invalid (?:for_each|count) argument.*(?:cannot be determined|known only after apply)": (
        "Make the keys or the count depend only on values that are known before the apply, "
        "or first apply what they depend on with `-target`."
    ),
    r"^Provider configuration not present": (
        "Put the provider's configuration back until the objects that it made are destroyed, or removed from the state."
    ),
    r"^Unsupported (?:Terraform|OpenTofu) Core version": "Run a version that meets `required_version`, or change that.",
    r"^No value for required variable": "Set the variable with `-var`, `-var-file` or `TF_VAR_NAME`.",
    r"needs to be imported into the State": "If the object is meant to be this resource, import it. "
    "Otherwise rename one.",
}


def next_step(text: str, cause: Cause, lock: Lock | None, command: str) -> str | None:
    """The sentence quotes nothing from the log, since a user may paste its command into a shell."""
    if lock:
        return (
            f"Wait for that run to end. If it has ended or was killed, run `{command} force-unlock` with the lock's id."
        )
    if cause.api.denied_action:
        return "Allow the denied action to the identity that made the call."
    return next((step.format(command) for words, step in _STEPS.items() if re.search(words, text)), None)
