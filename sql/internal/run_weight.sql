-- How much a run matters among those of one recording: 3 if it went wrong, 2 if it may plan or apply, 0 if it only
-- prints something, as `show` does, and else 1, as for `init`. Scripts expect some commands to fail, as in
-- `terraform workspace select x || terraform workspace new x`, so such a failure gets only 1.
create macro internal.run_weight(command, outcome) as case
    when outcome = 'crash' then 3
    when command in ('show', 'output', 'version', 'state', 'workspace', 'providers', 'graph', 'fmt', 'console')
        then (outcome = 'error')::int
    when outcome in ('error', 'interrupted') then 3
    when command in ('plan', 'apply', 'destroy', 'import', 'refresh', 'test') or command is null then 2
    else 1
end;
