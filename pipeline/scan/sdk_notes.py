"""Knows the notes that the plugin SDKs make on their own work, which are most of a cloud provider's TRACE log.

    provider.terraform-provider-aws: Found resource type: tf_rpc=GetProviderSchema tf_resource_type=aws_vpc ...

Such a note holds names and never a value, so it is not searched for secrets. Most are never read at all, and dropping
their fields leaves a few distinct messages in place of thousands. That saves a tenth of the time on such logs.
The table `lines` still gets every line whole.
"""

import polars as pl

from pipeline.scan.columns import matching
from pipeline.scan.long_patterns import contains

_UNREAD = (
    r"(?:Found [a-z ]+ type|Call(?:ing|ed) provider defined [A-Za-z .]+|[Cc]alling downstream(?: server)?"
    r"|Sending request downstream|Checking [A-Za-z]+ lock)"
)
_ANY = rf"(?:{_UNREAD}|(?:Received|Served) request|Received downstream response|Called downstream)"
_RELAY = r"^provider\.[^ ]+ "
# hclog writes a JSON record's own keys first, in this order.
_JSON_OPENING = r'^\{"@caller":"[^"]*","@level":"trace","@message":'
_ANY_NOTE = rf'{_RELAY}{_ANY}: |{_JSON_OPENING}"{_ANY}",'
_UNREAD_WORDS = rf'{_RELAY}{_UNREAD}:|{_JSON_OPENING}"{_UNREAD}","@module":"[^"\\]*","@timestamp":"[^"\\]*"'
_TORN_IN = r' \[[TDIWE]|\{"@'  # The start of another line, which two writers of one file can leave inside a note.


def is_note(messages: pl.Series) -> pl.Series:
    is_worded_so = contains(messages, _ANY_NOTE)
    return is_worded_so & ~matching(messages, r" \[", among=is_worded_so)


def without_unread_fields(messages: pl.Series, heads: pl.Series) -> pl.Series:
    """The same messages, with the unread notes cut short. At DEBUG they stay, as their fields tie API calls to RPCs."""
    words = messages.str.extract(_UNREAD_WORDS, 0)
    if (rows := words.is_not_null().arg_true()).is_empty():
        return messages
    words, fields = words.gather(rows), messages.gather(rows).str.strip_prefix(words.gather(rows))
    is_json = words.str.starts_with("{")
    is_at_trace = heads.gather(rows).str.contains("TRACE", literal=True).fill_null(False)
    is_cut = (is_at_trace | (is_json & fields.str.ends_with("}"))) & ~fields.str.contains(_TORN_IN)
    shortened = (words + "}").zip_with(is_json, words)
    return messages.clone().scatter(rows.filter(is_cut), shortened.filter(is_cut))
