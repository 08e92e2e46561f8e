"""Finds the values in requests to a secret store and in its responses. They are secret whatever their keys are called.

    HTTP Response Received: rpc.method=GetSecretValue http.response.body={"Name":"db","Anything":"hunter2"}

A body is recognised by the call that its line or its HTTP dump names (_CALLS). But a response often names no call, or
names it only below the body. So a body is also recognised by its content, such as `"kind": "Secret"` (_KNOWN_BODIES).
"""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from pipeline.scan.secrets import structures, values
from pipeline.scan.secrets.escapes import lines_of_string, outermost
from pipeline.scan.secrets.names import describes
from pipeline.scan.secrets.structures import Keeps, keeps_nothing
from pipeline.scan.secrets.text import BLOCK_LINES, FIELDS, Rule, Span, Text, end_of
from pipeline.scan.secrets.values import ValueSecrets

# The patterns of calls and bodies are also their rules' cues, which polars matches against raw lines. So they use no
# look-around, and allow for backslashes before a quote.
_END = r'(?:[\\"\s\x1b]|$)'  # The end of an operation's name or of a path.
_AWS_OPERATIONS = (
    r"(?:Get|Put|BatchGet)SecretValue|(?:Create|Update)Secret|GetRandomPassword|PutParameter"
    r"|GetParameter(?:s|sByPath|History)?|GenerateDataKey[A-Za-z]*|GenerateRandom|ImportKeyMaterial|(?:De|En|ReEn)crypt"
)
_VAULT_REQUEST = r"X-Vault-(?:Token|Request)|Vault API Request|/v1/(?:secret|kv)/"
_CALLS = (
    # Secrets Manager, SSM and KMS
    rf'(?:(?:[Mm]anager|SSM|ssm|KMS|kms|TrentService)[/.]|(?:method|operation)[\\":=]+)(?:{_AWS_OPERATIONS}){_END}',
    # Key Vault, Secret Manager, Kubernetes, and many more
    rf"\.vault\.(?:azure|usgovcloudapi)\.|/(?:deleted)?secrets(?:[/?]|{_END})",
    # Azure's listKeys and its kin, and Azure Automation
    r"/[lL]ist[A-Za-z]*(?:[kK]eys?|[sS]ecrets|Credentials?|ConnectionStrings?|Sas|CallbackUrl)\?",
    r"/(?:regenerate[A-Za-z]*|sharedKeys|readonlykeys|config/[A-Za-z]+/list)\?",
    r"/automationAccounts/[^/ ]+/(?:variables|credentials)/",
    # Google's KMS
    r"/cryptoKeys/[^/ :]+(?:/cryptoKeyVersions/[0-9]+)?:(?:en|de|asymmetricDe)crypt",
    _VAULT_REQUEST,
)


class KnownBody:
    """If a line matches one of `signs`, the values under `keys` are secret, there and below it in the same object."""

    def __init__(self, signs: tuple[str, ...], keys: str, reach: int = BLOCK_LINES) -> None:
        self.sign = re.compile("|".join(signs))
        self.keys = re.compile(rf"""(?<![\w.-])(?:{keys})["']?[ \t]*[:=][ \t]*""")
        self.reach = reach  # How many lines below the sign are searched.


def _field(name: str, value: str = "") -> str:
    return rf'{name}[\\" ]*[:=][\\" ]*{value}'


_OBJECT = r"(?:map\[string\]interface \{\}|map)?[{\[]"
_SECRETS_DATA = "data|Data|stringData|StringData|binaryData|binary_data|data_json"
_KNOWN_BODIES = (
    # SSM
    KnownBody(("SecureString", ":parameter/", _field("Parameters?", _OBJECT), _field("Overwrite")), "Value|value"),
    # Key Vault, Azure's lists of keys, Azure Automation, and API Gateway's keys
    KnownBody((r"\.vault\.[a-z.]+/secrets/", _field("(?:keyName|isEncrypted|recoveryLevel|stageKeys)")), "value"),
    # A variable with `"sensitive": true` or the like, as in HCP Terraform, GitLab and Azure DevOps
    KnownBody((r'(?:sensitive|masked|secured|isSecret)\\*": ?true',), "value"),
    # Secret Manager
    KnownBody((_field("payload", _OBJECT),), "data"),
    # Vault
    KnownBody(
        ("Vault API Response", _field("(?:lease_duration|LeaseDuration)"), _field("data", rf'{_OBJECT}\\*"data')),
        "data|Data",
    ),
    # A Kubernetes Secret, and in a plan a `kubernetes_secret` or a `vault_generic_secret`
    KnownBody(
        (
            _field("[kK]ind", r'(?:[a-z]+\.String[A-Za-z]*(?:[<(]|\\+u003c)\\*")?Secret'),
            _field("type", r"(?:Opaque|kubernetes\.io/)"),
            r"(?:v1\.|&)Secret\{|Data:map\[string\]\[\](?:uint8|byte)\{",
            r'"(?:kubernetes|vault_[a-z]+)_secret(?:_v[12])?\\*" ',
        ),
        _SECRETS_DATA,
    ),
    # With sorted keys, a Secret's `kind` comes below its `data`. So `data` right below `apiVersion: v1` is masked too.
    KnownBody((_field("apiVersion", r'v1[\\",]*(?:[\r\x1b]|\\[rn]|"@|$)'),), _SECRETS_DATA, reach=1),
    # A JSON patch of a Secret: `{"op":"add","path":"/data/a","value":"hunter2"}`
    KnownBody((_field("path", "/(?:data|stringData)"),), "value"),
)

_CALL, _VAULT = re.compile("|".join(_CALLS)), re.compile(_VAULT_REQUEST)
_BODY_FIELD = re.compile(r'body"?[=:] ?')
_BODY = re.compile(r"""[ \t]*(?:[\[{](?=[\s"{]|$)|(?="[^" ]+"$))""")
_STRING = re.compile(values.STRING)
# Lines between a call's name and its body: `HTTP/1.1 200 OK`, a header, a chunk's size such as `1f4`, or more fields.
_BEFORE_BODY = re.compile(r"[ \t]*(?:$|[\w-]+(?: Status| ID)?:|-{3}|HTTP/|[A-Z]{3,6} \S|[0-9a-f]{1,6}$|[\w.@-]+=)")


def _in_bodies_of_calls(text: Text) -> Iterator[Span]:
    if not _CALL.search(text.value):
        return
    # Keys such as `name` are usually kept. In a write to Vault the user chooses every key, so any may hold a secret.
    keeps = keeps_nothing if _VAULT.search(text.value) else describes
    for line in chain([text], text.below()):
        done = 0
        for field in _BODY_FIELD.finditer(line.value):
            if field.start() >= done:
                spans, done = _body(line, field.end(), keeps)
                yield from spans
        if line is not text and not _BEFORE_BODY.match(line.value, line.start):
            yield from _body(line, line.start, keeps).spans
            return


def _body(text: Text, at: int, keeps: Keeps) -> ValueSecrets:
    """The values of a body in JSON, which may stand in quotes."""
    if text.value.startswith('"{"', at):  # Older hclog does not escape what it quotes.
        return structures.collection(text, at + 2, keeps)
    if text.value.startswith(('"{', '"['), at):
        end = end_of(_STRING, text.value, at)
        lines = lines_of_string(text, at + 1, end)
        return ValueSecrets(_body(next(lines), 0, keeps).spans, end)
    if not (opening := _BODY.match(text.value, at)):
        return ValueSecrets((), at)
    if opening[0].endswith(("[", "{")):
        return structures.collection(text, opening.end(), keeps)
    return structures.delimited(text, opening.end(), keeps) or ValueSecrets((), at)


def _in_known_bodies(text: Text) -> Iterator[Span]:
    for body in _KNOWN_BODIES:
        if body.sign.search(text.value):
            yield from _values_under_keys(text, body.keys)
            if not text.value.rstrip().endswith("}"):
                for line in takewhile(lambda line: line.indent >= text.indent, islice(text.below(), body.reach)):
                    yield from _values_under_keys(line, body.keys)


def _values_under_keys(line: Text, keys: re.Pattern[str]) -> Iterator[Span]:
    done = 0
    for key in keys.finditer(outermost(line), line.start):
        if (at := key.end()) == len(line.value):
            yield from structures.yaml_mapping(line, keeps_nothing)
        elif key.start() >= done:
            spans, done = structures.delimited(line, at, keeps_nothing) or values.bare(line, at, values.WORD)
            yield from spans


_PROTOBUF_KIND = re.compile(r"(?:\\x06|\x06|(?<!\S))Secret(?:List)?(?:\\x12|\x12)")
_PROTOBUF_END = re.compile(rf'"?{FIELDS}|" [\w-]{{1,60}}=')


def _protobuf(text: Text) -> Iterator[Span]:
    r"""A Kubernetes Secret in protobuf: `\x06Secret\x12...`. All after its kind is masked, across line breaks."""
    kind = _PROTOBUF_KIND.search(text.value)
    # If the bytes are in a quoted string, this rule runs on them again once that is unescaped.
    if not kind or '"k8s' in text.value[max(kind.start() - 60, 0) : kind.start()]:
        return
    for line in chain([text], text.below()):
        if line.said.startswith("-" * 20):
            return
        start = kind.end() if line is text else line.start
        end = _PROTOBUF_END.search(line.value, start)
        if start < (stop := end.start() if end else len(line.value)):
            yield line.span(start, stop)
        if end:
            return


RULES = (
    Rule(_CALL.pattern, _in_bodies_of_calls),
    Rule("|".join(body.sign.pattern for body in _KNOWN_BODIES), _in_known_bodies),
    Rule(r"Secret(?:List)?(?:\\+(?:x|u00)12|\x12)", _protobuf),
)
