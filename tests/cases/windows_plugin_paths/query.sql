select name, kind, plugins.version, address, starts, platform, pid, exit_error
from plugins join runs using (run_id) left join plugin_processes using (run_id, name, kind) order by name
