"""What the store knows of some signatures, apart from the report at hand."""

from collections.abc import Collection
from typing import NamedTuple

from pipeline.analysis.triage.scope import Scope
from pipeline.store.querying import Record, select

_URLS = 10
_REPORTS = {"panic": "crash_reports", "error": "error_reports"}


class VersionedSignature(NamedTuple):
    signature: str
    program: str | None
    version: str | None


def versioned(finding: Record) -> VersionedSignature:
    return VersionedSignature(finding["signature"], finding["program"], finding["program_version"])


def histories(scope: Scope, kind: str, wanted: Collection[VersionedSignature]) -> dict[VersionedSignature, Record]:
    """`kind` is `panic` or `error`. Without a store nothing is known."""
    if scope.store is None or not wanted:
        return {}
    rows = select(
        scope.store,
        f"""with wanted as (
            select unnest($signatures::varchar[]) as signature, unnest($programs::varchar[]) as program,
                unnest($versions::varchar[]) as version
        ),
        found as (
            select *, report not in (select unnest($own)) as is_other, version_key(program_version) as release,
                row_number() over (partition by signature, program, report order by seen_at, url) = 1 as is_first,
                known_by = 'tracker' and fixed_in is null and issue in (select unnest($own)) as is_own_issue
            from {_REPORTS[kind]} where signature in (select signature from wanted)
        ),
        known as (
            select signature, program, count(distinct report) filter (is_other) as reports,
                arg_min(program_version, release) filter (is_other) as first_version,
                arg_max(program_version, release) filter (is_other) as last_version,
                list_sort(list(url) filter (is_other and is_first and url is not null))[:{_URLS}] as urls,
                min({kind}_id) filter (is_other) as example_id,
                any_value(columns('^(issue|fixed_in|known_by|issue_state)$')) filter (not is_own_issue)
            from found group by signature, program
        )
        select wanted.*, coalesce(reports, 0) as reports, first_version, last_version, coalesce(urls, []) as urls,
            example_id, issue, fixed_in, version_key(version) >= version_key(fixed_in) as has_fix, known_by, issue_state
        from wanted left join known
            on known.signature = wanted.signature and known.program is not distinct from wanted.program""",
        {
            "signatures": [one.signature for one in wanted],
            "programs": [one.program for one in wanted],
            "versions": [one.version for one in wanted],
            "own": scope.own_reports,
        },
    )
    return {VersionedSignature(row.pop("signature"), row.pop("program"), row.pop("version")): row for row in rows}


def is_known(history: Record | None) -> bool:
    return history is not None and bool(history["reports"] or history["known_by"])
