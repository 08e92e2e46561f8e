-- Gives each linked log the URL of the issue that links to it, and the versions which that issue states. It does so
-- with temporary tables of the same grain as the real ones, which hide those from this connection alone.
-- `chosen` has the rows of `internal.run_reports` for those runs, one for each.
create temp table reported_locations as select distinct source_id, report as url from chosen where url is not null;
create temp table reported_runs as
select runs.* replace (core_version as version) from runs join chosen using (run_id);
create temp table reported_panics as
select panics.* replace (
    coalesce(program_version, internal.stated_version(stated_programs, stated_versions, program)) as program_version
)
from panics join chosen using (run_id);
create temp table reported_errors as
select errors.* replace (
    coalesce(failed_version, internal.stated_version(stated_programs, stated_versions, failed_program)) as failed_version
)
from errors join chosen using (run_id);
alter table reported_locations rename to locations;
alter table reported_runs rename to runs;
alter table reported_panics rename to panics;
alter table reported_errors rename to errors;
