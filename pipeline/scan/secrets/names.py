"""Judges from a name, such as `db_password` or `zone_id`, whether the value under it is a secret."""

import re
from enum import Enum, auto

from pipeline.grammar.caching import remembered


class Holds(Enum):
    SECRET = auto()  # Whatever it looks like: `password`.
    SECRET_OR_SETTING = auto()  # A secret unless it is plain words: `http_tokens` is `required`.
    RANDOM_SECRET = auto()  # A secret if it looks random: `key` names an API key as well as a file in a bucket.
    NOTHING = auto()


_KINDS_OF_KEY = (
    "access|account|admin|api|app|application|auth|client|consumer|crypto|customer|decryption|deploy|encryption|host"
    "|hmac|ingest|instrumentation|integration|license|master|primary|priv|private|routing|secondary|security|server"
    "|service|session|shared|signing|storage|subscription|tls|unseal|webhook|write"
)
# Words that make a name sensitive. The cue in `named` also looks for them in raw lines, in upper or lower case.
SECRET_WORDS = (
    "pass_?w(?:or)?d|pass[_-]?(?:phrase|code)|(?:\\b|_|db|admin|root|user|ssh|bind|store|key|require)(?:pass|pwd?)|secret|token|credential"
    "|creds|sensitive_[a-z]+|snmp[_-]?community|community[_-]?string"
    "|authorization|cookie|assertion|connection[_-]?string|kube[_-]?(?:admin[_-]?)?config|(?:user|custom)[_-]?data"
    "|plain_?text|key[_-]?material|psk|dockerconfigjson|protected[_-]?settings|basic[_-]?auth|x[_-](?:[a-z]+[_-])?auth"
    f"|(?:{_KINDS_OF_KEY})[_-]?key"
)
RANDOM_SECRET_WORDS = "keys?(?:[_-]?(?:[0-9]|value|string|data|base_?64))?|auth|signature|salt|dsn|hmac|sas"
MEMBER = r"(?:\.(?:[Vv]alue|member|[0-9]+)){0,3}"  # What may follow a name in a form: `Passwords.member.1`.
_MEMBER = re.compile(f"{MEMBER}$")

# The patterns below are matched against a name's words joined by `_`: `MasterUserPassword` is `master_user_password`.
_SECRET = re.compile(rf"(?:{SECRET_WORDS})(?:s|key|value|string|data|text|hash|pem|json|file)?(?![a-z])")
# Sensitive names whose value is masked even if it is a plain word: `db_password`, `client_secret`, `password_wo`.
_ALWAYS_SECRET = re.compile(
    r"(?:pass_?w(?:or)?ds?|pass|pwd?|phrase|code|psk|(?:pre_?)?shared_key|(?<!existing_)(?<!pull_)(?<=_)secret|secrets"
    r"|secret_(?:key|string|value|data)|community|plain_?text|_data|config|connection_string|cookie|_auth"
    r"|^sensitive_.*|protected_settings)(?:_(?:\d+|v_\d|wo|value|prod|dev|raw))*$"
)
_RANDOM_SECRET = re.compile(rf"(?:{RANDOM_SECRET_WORDS}|secret_id)$")
# `secret_string` holds a secret; `secret_id`, `password_length` and `next_token` do not.
_ABOUT_A_SECRET = re.compile(
    r"_(?:ids?|arns?|names?|types?|length|ur[il]|endpoint|versions?|count|file|path|policy|ttl|expir\w+|enabled|required"
    r"|method|mode|algorithm|days|seconds|validity|lifetime|ref|source|status|state|at|provider|date|time|used|md_5|usage|stdin"
    r"|expression)$"
    r"|(?:next|page|pagination|continuation|skip|idempotency|request)_?token|secrets_manager$|^terraform_provi"
)
# Keys that are not credentials: `public_key`, `partition_key`, `s3_key`, `each.key`.
_HARMLESS_KEY = re.compile(
    r"(?:public|pub|partition|hash|range|sort|kms|s_3|object|state|cache|tag|parameter|idempotency|each|instance)_?keys?$"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Names that say what a thing is, or what went wrong with it.
_DESCRIBES = re.compile(
    r"(?:^|_)(?:ids?|uid|kid|arn|name|namespace|kind|type|version|stages|status|state|tier|time|timestamp|date|link"
    r"|expiration|location|op|errors?|code|message|reason|description|permissions|algorithm)$"
)
# Names whose values look generated but are public: `zone_id`, `etag`, `fingerprint`, `ssh_keys`, `next_token`.
_PUBLIC_VALUE = re.compile(
    r"(?:id|ids|identifier|arns?|names?|hash(?:es)?|sum|etag|e_tag|digest|print|sha|sha_\d+|md_5|crc_32_c|commit|ref|revision"
    r"|version|serial|number|tag|image|ami|prefix|suffix|bucket|host|domain|fqdn|zone|path|file|dir|link|trace|ray|span"
    r"|message|owner|account|principal|cursor|marker|match|traceparent|verification|cert|certificate|ca"
    r"|certificate_authority|challenge|(?:public|pub|authorized|ssh|host|site)_keys?"
    r"|(?:next|page|continuation|client|idempotency|request|change|lock)_token"
    r"|caller_reference|b_64_url)(?:_(?:\d+|data|pem|openssh|base_64))*$"
)


def _words(name: str) -> str:
    return "_".join(_WORD.findall(name)).lower()


@remembered
def what_it_holds(name: str) -> Holds:
    """Only the last part of a dotted name counts: `var.db_password` is sensitive, and `random_password.db` is not."""
    last = _MEMBER.sub("", name).rpartition(".")[2]
    if last in ("PASS", "PWD"):  # Go's `--- PASS: TestAcme`, and the shell's working directory.
        return Holds.NOTHING
    words = _words(name if last == "key" else last)
    if _SECRET.search(words) and not _ABOUT_A_SECRET.search(words):
        return Holds.SECRET if _ALWAYS_SECRET.search(words) else Holds.SECRET_OR_SETTING
    if _RANDOM_SECRET.search(words) and not _HARMLESS_KEY.search(words):
        is_variable = last.isupper() and words.endswith("_key")  # `STRIPE_KEY`
        return Holds.SECRET_OR_SETTING if is_variable else Holds.RANDOM_SECRET
    return Holds.NOTHING


@remembered
def describes(name: str) -> bool:
    """Whether a key such as `name`, `version` or `message` only describes a secret, so that its value can be kept."""
    is_a_variable = name.isupper() and "_" in name  # A user's variable, such as `ACCESS_CODE`, may hold anything.
    return not is_a_variable and bool(_DESCRIBES.search(_words(name)))


@remembered
def holds_an_id(name: str) -> bool:
    """Whether the name is that of an id, a hash, a public key or another generated value that is no secret."""
    words = _words(re.sub(r"(?:\.\d+)+$", "", name))
    return bool(_PUBLIC_VALUE.search(words) and not words.endswith("session_id")) or words.startswith(
        ("tf_", "public_")
    )
