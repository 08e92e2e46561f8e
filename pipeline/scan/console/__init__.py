"""Parses what Terraform prints on the console into blocks of several lines, such as an error or a resource's diff.

The shapes in `messages/console.py` judge one line at a time, which is enough for progress lines and a provisioner's
output. `blocks` starts at a line that opens a block and finds where the block ends. Text inside a block belongs to it,
so an `Error: ` that a warning quotes is not an error. `stream` reads the records of `-json` output.
"""
