"""Crashes, the deaths of plugins, and the resources behind them.

A "crash" is a Go traceback, of Terraform itself or of a plugin. A "death" is the end of a plugin's process that
Terraform did not ask for. A plugin that panics gives both, and one that is killed gives only a death.

  dumps.py -> panics.py   finds the tracebacks, tells whose each is, and merges copies into crashes
  core_vertex.py          finds the vertex that Terraform itself crashed in
  deaths.py               finds the deaths, and the calls that were lost with each
  blame.py                finds what a plugin was doing when it died, and for which resource
  kills.py                finds whether Terraform itself was killed
"""
