"""Reads the versions that an issue states, for the logs that it links to.

A pasted log takes its version from the text around it. A linked log is parsed alone, and two issues may link to it, so
the versions are read here and kept with the link.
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
    bodies = bodies_of(issue, text)
    with_logs = {link.post for link in issue.links} | {n for n, body in enumerate(bodies) if _PASTED_LOG.search(body)}
    versions = {}
    for post in {link.post for link in issue.links}:
        author = issue.authors[post]
        speaking = {post} | {earlier for earlier in range(post) if author and issue.authors[earlier] == author}
        # As for a pasted log: a comment that supplies the issue's missing log is of the issue's version.
        if min(with_logs) == post:
            speaking.add(0)
        versions[post] = _stated([bodies[n] for n in sorted(speaking)], issue.facts["repository"] or "")
    return [link._replace(versions=versions[link.post]) for link in issue.links]


def _stated(bodies: Sequence[str], repository: str) -> tuple[tuple[str, str], ...]:
    """A later post overrules an earlier one. One that gives two versions of a program says nothing of it."""
    reports, unsure = Reports(), set[str]()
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
        unsure = (unsure - said.keys()) | {program for program, versions in said.items() if len(versions) > 1}
    return tuple(item for item in _by_program(reports, repository).items() if item[0] not in unsure)


def _by_program(reports: Reports, repository: str) -> dict[str, str]:
    """A form's `Provider version` names no provider, and so is of the repository's own."""
    report, own = reports.current, repository.rpartition("/")[2]
    versions = {report.tool: report.version} if report.tool and report.version else {}
    for name, version in report.providers.items():
        if name or own.startswith("terraform-provider-"):
            versions[f"terraform-provider-{provider_name(name or own)}"] = version
    return versions
