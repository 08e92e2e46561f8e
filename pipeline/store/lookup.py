"""Finds what a user means by the start of an id, or by a URL."""

from duckdb import DuckDBPyConnection

from pipeline.errors import EtlError
from pipeline.read.links import is_url
from pipeline.store.querying import Record, select

_LISTED = 6
_FINDINGS = """select panic_id as id, null as error_id, run_id, signature, program, signature as note, line_no as line
    from panics
    union all
    select error_id, error_id, run_id, signature, failed_program, signature, line_no
    from errors where signature is not null"""


def find_run(db: DuckDBPyConnection, prefix: str) -> str:
    """The run whose id starts so or, for `latest`, the one that started last.

    Of a recording, `latest` is the run that matters most, and never a `show` or an `output` that came after it.
    """
    if prefix == "latest":
        return _latest_run(db)
    candidates = "select run_id as id, concat_ws(' ', command, outcome, unit) as note, first_line as line from runs"
    return _find(db, "run", candidates, prefix, "etl sql run_overview")


def _latest_run(db: DuckDBPyConnection) -> str:
    query = """with weighed as (select *, internal.run_weight(command, outcome) as weight from runs),
        last as (
            from weighed where started_at is not null
            order by recorded_at is not null and weight = 0, started_at desc, run_id limit 1
        )
        select weighed.run_id from weighed join last using (source_id)
        where weighed.run_id = last.run_id or weighed.recorded_at = last.recorded_at
        order by weighed.weight desc, weighed.started_at desc nulls last, weighed.run_id limit 1"""
    rows = select(db, query)
    if not rows:
        raise EtlError("No stored run has a date, so none is the latest. `etl sql run_overview` lists them.")
    return str(rows[0]["run_id"])


def find_panic(db: DuckDBPyConnection, prefix: str) -> str:
    candidates = "select panic_id as id, signature as note, line_no as line from panics"
    return _find(db, "panic", candidates, prefix, "etl sql crash_signatures")


def find_finding(db: DuckDBPyConnection, name: str) -> Record:
    """The panic, or else the error, that the start of an id or the URL of an issue or comment names."""
    if is_url(name):
        # A signature counts once. What the issue itself holds comes before what was pasted under it.
        query = f"""from ({_FINDINGS}) join internal.run_reports using (run_id) where run_id in (select unnest($runs))
            qualify rank() over (order by error_id is not null, is_comment) = 1
                and row_number() over (partition by signature, program order by line) = 1
            order by line"""
        matches = select(db, query, {"runs": runs_at(db, name)})
        if not matches:
            raise EtlError(f"{name} holds a log, but no panic or error.")
        return _only(matches, f"{name} holds {len(matches):,} signatures. Name one by its id.")
    query = f"""from ({_FINDINGS}) where starts_with(id, $prefix) and $prefix <> ''
        qualify rank() over (order by id <> $prefix, error_id is not null) = 1 order by line, id"""
    matches = select(db, query, {"prefix": name})
    if not matches:
        listings = "`etl sql crash_signatures` and `etl sql error_signatures` list them"
        raise EtlError(f"No panic has an id that starts with {name!r}, and no error with a signature. {listings}.")
    noun = "error" if matches[0]["error_id"] else "panic"
    return _only(matches, f"{name!r} is ambiguous: {len(matches):,} {noun}s start with it.")


def page_of(url: str) -> str:
    """In lower case, without its query and fragment."""
    return url.lower().partition("#")[0].partition("?")[0].rstrip("/")


def runs_at(db: DuckDBPyConnection, url: str) -> list[str]:
    """The runs of a comment, or of an issue with its comments, and of the logs that they link to."""
    page, fragment = page_of(url), url.lower().partition("#")[2]
    wanted = f"{page}#{fragment}" if fragment.startswith("issuecomment-") else page
    query = "select distinct run_id from internal.run_reports where $url in (lower(report), lower(url))"
    if runs := select(db, query, {"url": wanted}):
        return [run["run_id"] for run in runs]
    if not select(db, "select 1 from issues where lower(url) = $url", {"url": page}):
        raise EtlError(f"The store has no issue at {url}. `etl ingest` that URL, or an export that holds it.")
    query = "select linked_file, reason from linked_logs where lower(issue) = $url and source_id is null order by all"
    links = [f"  {link['linked_file']}: {link['reason']}" for link in select(db, query, {"url": page})]
    raise EtlError("\n".join([f"{url} holds no log.", *links[:_LISTED]]))


def find_source(db: DuckDBPyConnection, prefix: str) -> str:
    candidates = "select source_id as id, path as note, 0 as line from sources"
    return _find(db, "source", candidates, prefix, "etl sql sources")


def _find(db: DuckDBPyConnection, noun: str, candidates: str, prefix: str, listing: str) -> str:
    query = f"from ({candidates}) where starts_with(id, $prefix) and $prefix <> '' order by id <> $prefix, line, id"
    matches = select(db, query, {"prefix": prefix})
    if not matches:
        raise EtlError(f"No {noun} has an id that starts with {prefix!r}. `{listing}` lists them.")
    exact = [match for match in matches if match["id"] == prefix]
    return str(_only(exact or matches, f"{prefix!r} is ambiguous: {len(matches):,} {noun}s start with it.")["id"])


def _only(matches: list[Record], complaint: str) -> Record:
    if len(matches) > 1:
        lines = [f"  {match['id']}  {match['note']}" for match in matches[:_LISTED]]
        rest = [f"  and {len(matches) - _LISTED:,} more"] if len(matches) > _LISTED else []
        raise EtlError("\n".join([complaint, *lines, *rest]))
    return matches[0]
