"""Sorts the first pass's events into runs, and hands each run to the second pass once it is whole.

A source may hold many runs: a log that was appended to, a CI job, or an issue with several pastes.

  signs.py        picks the few events that show where a run begins or ends
  boundaries.py   cuts each unit's lines into segments at those events; segments.py has the rules
  assembly.py     collects each run's events and text, over as many chunks as it spans
  clocks.py       puts its times on one clock
  run.py          is what the second pass then sees

A "unit" is one of several programs whose lines are interleaved in a source, such as a Terragrunt folder. A "record" is
a line, or a log entry of several lines, and its `seq` is its position in its run.
"""
