"""Knows the routine messages, in which Terraform and the plugin SDKs note their own work. They are most of a TRACE log.

    ReferenceTransformer: "acme_vm.a" references: [acme_disk.a]
    provider.terraform-provider-aws: Found resource type: tf_rpc=GetProviderSchema tf_resource_type=aws_vpc ...

Such a message holds names and never a value, so it is not searched for secrets or for another program's prefix. Most of
the SDKs' are never read at all, and dropping their fields leaves a few distinct messages in place of thousands. Each of
the two saves about a tenth of the time on such logs. The table `lines` still gets every line whole.
"""

import polars as pl

_OF_CORE = (
    r'(?:vertex [^:]*": (?:starting visit|visit complete)|dag/walk: |\[walk[A-Za-z]+\] (?:Entering|Exiting) eval tree'
    r"|(?:Attach[A-Za-z]+|Reference|Provider|ForcedCBD|ResourceCount)Transformer: "
    r"|DiffTransformer: (?:found [A-Za-z]+ change|[^ ]+ will be represented)|Resource (?:instance )?state not found "
    r"|Eval(?:Read|Write)State: |NodeAbstractResou?r?ceInstance\.writeResourceInstanceState"
    r"|statemgr\.Filesystem: state has changed|Re-validating config for )"
)
_IN_GRAPH_DUMP = r"^ *[a-z][A-Za-z0-9_.\[\]-]+(?: \([a-z ]+\))? - \*(?:terraform|tofu)\.[A-Za-z]+$"
# Signs that such a message holds a value after all: a `for_each` key, or a line of a plan that was torn into it.
SIGNS_OF_A_VALUE = ('["', '[\\"', " = ")

_UNREAD = (
    r"(?:Found [a-z ]+ type|Call(?:ing|ed) provider defined [A-Za-z .]+|[Cc]alling downstream(?: server)?"
    r"|Sending request downstream|Checking [A-Za-z]+ lock|(?:No a|A)nnounced client capabilities"
    r"|(?:Type|Value|Resource) implements [A-Za-z]+)"
)
_ANY = rf"(?:{_UNREAD}|(?:Received|Served) request|Received downstream response|Called downstream)"
_RELAY = r"^provider\.[^ ]+ "
# hclog writes a JSON record's own keys first, in this order.
_JSON_OPENING = r'^\{"@caller":"[^"]*","@level":"trace","@message":'
_CORES_JSON_OPENING = r'\{"@level":"trace","@message":"'
ROUTINE = rf'^(?:{_CORES_JSON_OPENING})?{_OF_CORE}|{_IN_GRAPH_DUMP}|{_RELAY}{_ANY}: |{_JSON_OPENING}"{_ANY}",'
_UNREAD_WORDS = rf'{_RELAY}{_UNREAD}:|{_JSON_OPENING}"{_UNREAD}","@module":"[^"\\]*","@timestamp":"[^"\\]*"'
_TORN_IN = r' \[[TDIWE]|\{"@'  # The start of another line, which two writers of one file can leave inside a note.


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
