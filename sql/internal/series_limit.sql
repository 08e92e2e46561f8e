-- A series is its latest `most_runs` runs, and judges from `least_runs`. Two runs of the same work differ by `noise_ms`.
create macro internal.series_limit(name) as case name when 'least_runs' then 3 when 'most_runs' then 20 when 'noise_ms' then 50 end;
