-- Which lines of a run does a search find? One page of them.
-- A record is a log line plus the indented lines below it, such as an HTTP body. A search by level, process or
-- resource keeps or drops whole records. A resource's lines are the records that name it, those of its errors and of
-- the provider and API calls made for it, and its diff in the plan.
with run_lines as (
    select line_no, text, level, process,
        max(if(level is null and regexp_matches(text, '^\s'), 0, line_no)) over (order by line_no) as record
    from lines
    where source_id = (select source_id from runs where run_id = $run_id) and run_id = $run_id
),
own_visits as (select vertex_id from vertices where run_id = $run_id and internal.is_instance(address, $resource)),
own_calls as (
    select line_no, request_id from rpcs where run_id = $run_id and vertex_id in (from own_visits)
    union
    select unnest([line_no, response_line_no]), request_id
    from api_calls
    where run_id = $run_id and vertex_id in (from own_visits)
),
own_lines as (
    select line_no from own_calls
    union
    select line_no from errors where run_id = $run_id and internal.is_instance(address, $resource)
),
own_records as (
    select record
    from run_lines
    where $resource is not null and (
        -- Two kinds of line name aws_vpc.a without being about it. One names it as a dependency, and one lists the graph:
        --   vertex "aws_subnet.b" is waiting for "aws_vpc.a"
        --   aws_vpc.a - *terraform.NodeApplyableResourceInstance
        (
            line_no = record
            and regexp_matches(regexp_replace(text, ' (waiting on|waiting for|references:) .*', ''), $naming)
            and not regexp_matches(text, ' - \*?\w+\.\w+$')
        )
        or line_no in (from own_lines)
        or regexp_extract(text, 'tf_req_id\W+([\w-]+)', 1) in (select request_id from own_calls)
    )
),
-- A resource's diff begins where the plan lists it, and ends before the next one does.
listed as (
    select line_no as first_line, address, lead(line_no) over (order by line_no) as next_line
    from (select line_no, address from changes where run_id = $run_id union select line_no, address from drifts where run_id = $run_id)
    qualify internal.is_instance(address, $resource)
),
below_listed as (
    select first_line, line_no, rtrim(regexp_replace(text, '\x1b\[[0-9;]*m', '', 'g'), ' ' || chr(13)) as plain,
        first(plain) over (partition by first_line order by line_no) as heading
    from listed
    join run_lines on line_no >= first_line and (next_line is null or line_no < next_line)
    where line_no = first_line or level is null
),
--     # aws_vpc.a will be created
--     + resource "aws_vpc" "a" {
--         + cidr_block = "10.0.0.0/16"
--       }
-- From 0.12, a diff ends at the brace that stands two or three columns to the right of the heading's `#`. That holds
-- even if a CI system puts a prefix before each line. Up to 0.11, or if the log is cut off before the brace, the diff
-- is the indented lines below the heading.
diff_ends as (
    select first_line, coalesce(
        min(line_no) filter (ends_with(plain, ' }') and length(plain) - nullif(strpos(heading, '# '), 0) in (2, 3)),
        min(line_no) filter (line_no > first_line and not regexp_matches(plain, '\s{4}|[-+~] resource "')) - 1,
        max(line_no)
    ) as last_line
    from below_listed
    group by first_line
),
own_diff as (select line_no from below_listed join diff_ends using (first_line) where line_no <= last_line),
levels as (select ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'] as rising),
chosen_records as (
    select record
    from run_lines, levels
    where line_no = record
        and ($level is null or list_position(rising, level) >= list_position(rising, $level))
        and internal.allows($process, process)
),
found as (
    select line_no, text, row_number() over (order by line_no) as position
    from run_lines
    where ($resource is null or record in (from own_records) or line_no in (from own_diff))
        and (coalesce($level, $process) is null or record in (from chosen_records))
        and ($text is null or contains(lower(text), lower($text)))
),
page as (
    select count(*) as found,
        greatest(1, least(count(*), coalesce($start, count(*) filter (line_no < $line_no) + 1 - $above))) as first
    from found
)
select $run_id as run_id, line_no, text, position, page.found
from found, page
where position >= first and position < first + $length
order by line_no;
