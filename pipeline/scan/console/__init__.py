"""The one parser of the console. It finds the blocks that Terraform prints, and text inside a block is that block's.

The shapes in `messages/console.py` say what a line looks like by itself. That is enough for progress and for a
provisioner's output. Here `blocks` reads on from each line that opens more, and `stream` reads the -json stream's data.
"""
