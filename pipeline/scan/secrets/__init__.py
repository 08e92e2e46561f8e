"""Masks credentials in lines of text, and leaves names, quotes and the structure of each line as they are.

Each rule has a cue: a cheap pattern with which polars picks the few lines worth running the rule on (`masking`). Such a
line is read without its colour codes, and with the further lines of its message (`reader`). It is read again after each
layer of escapes is undone (`escapes`). So the rules see only plain text. They are in:

    tokens      a secret that its issuer marks, such as GitHub's `ghp_`
    patterns    a password in a URL or a header, a data URL, a private key
    commands    an argument of a command, or what is piped into one
    named       the value under a sensitive name (`names`), in any syntax (`values`, `structures`)
    stores      the body of a call to a secret store
    generated   any value that looks generated (`looks`), unless it stands where an id does

A rule only returns spans of the original lines, so it depends neither on other rules nor on where a chunk was cut.
"""

from pipeline.scan.secrets.masking import mask_line, masked_lines, may_hold_a_secret
from pipeline.scan.secrets.reader import COLUMNS
from pipeline.scan.secrets.text import BLOCK_LINES, MASK
from pipeline.scan.secrets.user_names import without_user_names

__all__ = ["BLOCK_LINES", "COLUMNS", "MASK", "mask_line", "masked_lines", "may_hold_a_secret", "without_user_names"]
