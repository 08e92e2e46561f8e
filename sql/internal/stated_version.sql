-- A program's version as the issue that links to a log states it. The lists are those of `linked_logs`.
create macro internal.stated_version(programs, versions, program) as versions[list_position(programs, program)];
