"""The labels that every recording gets: its folder, user, commit and CI job."""

import getpass
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# Variables that name whoever started a CI job. The system's user is only the runner's account there.
_USERS = ("GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILDKITE_BUILD_CREATOR", "CIRCLE_USERNAME", "BUILD_REQUESTEDFOR")
# Variables that name a CI job's commit, for when git cannot.
_COMMITS = ("GITHUB_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT", "CIRCLE_SHA1", "BUILD_SOURCEVERSION", "GIT_COMMIT")
# The first template whose variables are all set gives the job's URL.
_JOB_URLS = (
    "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}",
    "{CI_JOB_URL}",
    "{BUILDKITE_BUILD_URL}",
    "{CIRCLE_BUILD_URL}",
    "{SYSTEM_COLLECTIONURI}{SYSTEM_TEAMPROJECTID}/_build/results?buildId={BUILD_BUILDID}",
    "{BUILD_URL}",
)


def known_labels(folder: Path) -> dict[str, str]:
    """The folder is named from its repository's root, so that it is the same in every checkout."""
    environment = {name: value for name, value in os.environ.items() if value}
    root = next((above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")), None)
    labels = {
        "folder": str(folder.relative_to(root) if root else folder),
        "user": next((environment[name] for name in _USERS if name in environment), None) or _system_user(),
        "commit": (root and _head_commit(root))
        or next((environment[name] for name in _COMMITS if name in environment), None),
        "job_url": _job_url(environment),
    }
    return {key: value for key, value in labels.items() if value and value.isprintable()}


def _system_user() -> str | None:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return None


def _head_commit(root: Path) -> str | None:
    with suppress(OSError):
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True).stdout.decode().strip()
    return None


def _job_url(environment: Mapping[str, str]) -> str | None:
    for template in _JOB_URLS:
        with suppress(KeyError):
            return template.format_map(environment)
    return None
