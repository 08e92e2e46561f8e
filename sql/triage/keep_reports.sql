-- Works out the two views that history.sql reads, and keeps their rows under the same names, on this connection only.
create temp table crash_reports as from crash_reports;
create temp table error_reports as from error_reports;
