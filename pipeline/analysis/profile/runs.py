"""The run that a profile or a comparison is about."""

from typing import NamedTuple

from duckdb import DuckDBPyConnection

from pipeline.store.querying import Record, select


class ProfiledRun(NamedTuple):
    db: DuckDBPyConnection
    run_id: str
    runs_in_file: int | None = None  # Of the log file that it was chosen from. None for a stored run.

    def select(self, query: str, **parameters: object) -> list[Record]:
        """The rows of a query in which `$run` is this run's id."""
        return select(self.db, query, {"run": self.run_id, **parameters})

    def describe(self) -> Record:
        query = """select run_id, tool, version, command, workspace, unit, outcome, log_level, is_torn, started_at,
                clock, is_length_lower_bound, duration_ms, lengths.resolution_ms
            from runs join internal.run_lengths lengths using (run_id) where run_id = $run"""
        return self.select(query)[0] | {"runs_in_file": self.runs_in_file}

    def budget(self) -> list[Record]:
        """`other` also gets the part of it that went to providers, which core starts once just for their schemas."""
        query = """with loading as (
                select line_no, startup_ms as ms from plugin_processes where run_id = $run
                union all select line_no, duration_ms from rpcs where run_id = $run and rpc like 'Get%Schema%'
            ),
            outside as (
                select phase, sum(ms) as ms
                from loading asof join (from internal.stages where run_id = $run and end_ms > start_ms) stages
                    on loading.line_no >= stages.line_no
                where phase = 'other' group by phase
            )
            select phase, duration_ms, share, is_open, is_upper_bound,
                if(ms > duration_ms, duration_ms, ms) as provider_start_ms
            from time_budget left join outside using (phase) where run_id = $run order by line_no nulls last"""
        return self.select(query)

    def failed(self) -> list[Record]:
        """The visits that failed or never ended, with the least that each is known to have taken, longest first."""
        query = """select address, action, status,
                greatest(if(is_upper_bound, null, work_ms), elapsed_ms) as at_least_ms,
                if(at_least_ms = elapsed_ms, 1000, resolution_ms) as resolution_ms
            from resource_timings where run_id = $run and is_failed order by at_least_ms desc nulls last, address"""
        return self.select(query)
