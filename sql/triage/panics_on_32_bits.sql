-- One row per panic among $panics that has a frame of a 32-bit runtime, such as /usr/local/go/src/runtime/asm_386.s.
select distinct panic_id
from frames
where panic_id in (select unnest($panics)) and regexp_matches(file, 'runtime/.*_(386|arm)\.s$')
