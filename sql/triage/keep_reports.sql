-- Works out the view that history.sql reads for a crash, and keeps its rows under the same name, on this connection only.
create temp table crash_reports as from crash_reports;
