"""Charts. `model` and `axes` describe one; `drawing` turns it into HTML, and `vega` into an Altair chart."""
