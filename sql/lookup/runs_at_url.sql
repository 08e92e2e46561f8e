-- One row per run in the issue or comment at $url, which is in lower case, or in a log that it links to.
select distinct run_id from internal.run_reports where $url in (lower(report), lower(url))
