-- One row per signature among the warnings of $runs: its first warning, and how often it occurs in all.
select run_id, line_no, summary, detail, address, config_file, config_line, signature,
    (sum(occurrences) over (partition by signature))::bigint as occurrences
from warnings
where run_id in (select unnest($runs))
qualify row_number() over (partition by signature order by source_id, line_no) = 1
order by source_id, line_no
