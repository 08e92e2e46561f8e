"""Reads the versions that an issue states, for the logs that it links to.

    ### Terraform Version
    1.6.2
    ### Debug Output
    https://gist.github.com/ada/5f3a9

A pasted log takes its version from the text around it. But a linked log is parsed alone, and two issues may link to it
and state different versions. So the versions are read here, and stored with the link.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from pipeline.grammar.provider_names import provider_name
from pipeline.read.issues import Issue, bodies_of
from pipeline.read.links import Link
from pipeline.runs.reports import Reports
from pipeline.scan.messages.report import SHAPES, Heading, VersionLine

_PATTERNS = [
    (shape.event, re.compile(shape.regex.python, re.ASCII)) for shape in SHAPES if shape.event in (VersionLine, Heading)
]
_PASTED_LOG = re.compile(r"panic: |Error: |goroutine \d+ \[|\[(?:TRACE|DEBUG|INFO)\]")


def links_with_versions(issue: Issue, text: str) -> list[Link]:
    """A link gets the versions in its own post and in its author's earlier posts."""
    bodies = bodies_of(issue, text)
    with_logs = {link.post for link in issue.links} | {n for n, body in enumerate(bodies) if _PASTED_LOG.search(body)}
    versions = {}
    for post in {link.post for link in issue.links}:
        author = issue.authors[post]
        relevant = {post} | {earlier for earlier in range(post) if author and issue.authors[earlier] == author}
        # The issue's first log also gets the versions in the issue's body, whoever posts it. A pasted log does too.
        if min(with_logs) == post:
            relevant.add(0)
        versions[post] = _versions_in([bodies[n] for n in sorted(relevant)], issue.facts["repository"] or "")
    return [link._replace(versions=versions[link.post]) for link in issue.links]


def _versions_in(bodies: Sequence[str], repository: str) -> tuple[tuple[str, str], ...]:
    """Pairs of program and version. A later post overrules an earlier one. Two versions in one post give none."""
    reports, ambiguous = Reports(), set[str]()
    for index, body in enumerate(bodies):
        if index:
            reports.begin_comment(is_in_use=False)
        inherited = _by_program(reports, repository)
        said: dict[str, set[str]] = defaultdict(set)
        for line_no, line in enumerate(body.split("\n"), 1):
            for event, pattern in _PATTERNS:
                if match := pattern.match(line):
                    if reports.read(event(0, line_no, None, None, None, *match.groups())):
                        for program, version in _by_program(reports, repository).items() - inherited.items():
                            said[program].add(version)
                    break
        ambiguous = (ambiguous - said.keys()) | {program for program, versions in said.items() if len(versions) > 1}
    return tuple(item for item in _by_program(reports, repository).items() if item[0] not in ambiguous)


def _by_program(reports: Reports, repository: str) -> dict[str, str]:
    """An issue form's `Provider version` names no provider, so it is taken to mean the repository's own."""
    report, own = reports.current, repository.rpartition("/")[2]
    versions = {report.tool: report.version} if report.tool and report.version else {}
    for name, version in report.providers.items():
        if name or own.startswith("terraform-provider-"):
            versions[f"terraform-provider-{provider_name(name or own)}"] = version
    return versions
