"""Finds secrets that a command takes as an argument or through a pipe. Only their place shows that they are secret."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from pipeline.scan.secrets import values
from pipeline.scan.secrets.names import Holds, what_it_holds
from pipeline.scan.secrets.patterns import BARE, rule
from pipeline.scan.secrets.text import Rule, Span, Text


def _argument(cue: str, command: str, lead: str) -> Rule:
    """A rule for the argument after `lead` in a command, such as `hunter2` after `-p` in `mysql -p hunter2`."""
    within = rf"(?:{command})(?:[^|&;]|(?<! )[|&;]){{0,300}}?(?:{lead})"
    # An option, a variable or a port is no secret: `mysql -p --host db`, `-p $PASSWORD`, `login -p 8080:80`.
    return rule(cue, within + values.STRING, rf"""{within}(?![-$\\]|\d{{1,5}}(?:[\s"'\\:/,;)]|\.?$)){BARE}""")


_WORD = r"[^\s\"']++"
_TAKES_P = "mysql(?:dump|admin)?|mariadb|mongo(?:sh|dump|restore)?|login|sshpass|7za?|useradd|usermod"
_TAKES_CAPITAL_P = "sqlcmd|osql|isql|bcp|mosquitto_[ps]ub|ipmitool|zip"
_ADDS_A_USER = "rabbitmqctl (?:add_user|change_password)|net user"
_ARGUMENTS = (
    _argument(f"(?:{_TAKES_P}) ", rf"\b(?:{_TAKES_P})\b", " -p ?"),
    _argument(f"(?:^|[^a-z])(?:{_TAKES_CAPITAL_P}) ", rf"\b(?:{_TAKES_CAPITAL_P})\b", " -P ?"),
    _argument("(?:redis|valkey)-cli ", "(?:redis|valkey)-cli", " (?:-a|AUTH) "),
    _argument("ldap(?:search|add|modify|delete|passwd|whoami) ", r"\bldap[a-z]+", " -w ?"),
    _argument("openssl |ssh-keygen ", "openssl|ssh-keygen", " -[kN] | pass:"),
    _argument("ConvertTo-SecureString", "ConvertTo-SecureString", " (?:-String )?"),
    _argument("--from-literal", "--from-literal", r"""[ =]["']?[\w.-]++="""),
    _argument("put-parameter |secret set ", "put-parameter(?=.*SecureString)|secret set", " (?:--value|--body|-b)[ =]"),
    # `vault login hunter2`, but not `vault login -method=oidc`
    _argument("vault (?:login|operator unseal) ", r"vault (?:login|operator unseal)(?= [^\s=-]+(?:[\s\"]|$))", " "),
    _argument(_ADDS_A_USER, f"(?:{_ADDS_A_USER}) {_WORD}(?= [^/])", " "),
    # `htpasswd -b FILE alice hunter2`, or with `-n` and no file: `htpasswd -nb alice hunter2`
    _argument("htpasswd ", rf"htpasswd(?=(?: -\w+)* -\w*b)(?:(?= -\w*n)(?: -\w+)+|(?: -\w+)+ {_WORD}) {_WORD}", " "),
    # `curl -u alice:hunter2`, `smbclient -U alice%hunter2`
    _argument("curl |smbclient ", r"\b(?:curl|smbclient)\b", r""" (?:-[uU]|--user)[ =]?["']?[^\s:%]{0,200}+[:%]"""),
    rule("sqlplus |(?:im|ex)pdp ", r"(?:sqlplus|impdp|expdp)(?: -\w+)* \w++/(?P<secret>[^\s@]++)"),
)
_READS_A_SECRET = (
    r"(?:password|token)-stdin|--with-token|chpasswd|[| ]passwd |sudo -S|kinit|secret (?:set|create)|--data-file=-"
)
_BEFORE_A_PIPE = rf"(?=\\*+[\"']? *+(?=\|)[^;&]{{0,300}}?(?:{_READS_A_SECRET}))"
# `echo hunter2 | docker login --password-stdin`, `echo alice:hunter2 | chpasswd`, `kinit alice <<< hunter2`
_PIPES = rule(
    _READS_A_SECRET,
    r"""\b(?:echo|printf)(?: -[ne]+| ["']?%s["']?)? \\*+["']?(?:[\w.-]++:(?=.*chpasswd))?"""
    rf"""(?P<secret>[^"'|]+?){_BEFORE_A_PIPE}""",
    rf"(?:{_READS_A_SECRET})[^|;&]{{0,300}}?<<< ?(?:[\"'])?{BARE}",
)
# `CREATE USER alice IDENTIFIED BY 'hunter2'`, `ALTER ROLE alice PASSWORD 'hunter2'`
_SQL = rule(
    r"IDENTIFIED |identified |(?:PASSWORD|password) (?:\\*'|\\+u0027)",
    r"(?:IDENTIFIED (?:WITH \w{1,40} )?(?:BY|AS)|PASSWORD|with password) " + values.STRING,
    r"(?i:(?:create|alter) (?:user|role) [^;]{1,100}? (?:identified (?:with \w{1,40} )?by|password)) " + values.STRING,
)
# How a script tells GitHub Actions or Azure DevOps of a secret: `::add-mask::hunter2`, `##vso[task.setsecret]hunter2`.
_CI_MASK_COMMANDS = rule(
    "add-mask|(?i-u:issecret=true)|setsecret", rf"(?:::add-mask::|(?i:issecret=true[^\]]*|task\.setsecret)\]){BARE}"
)

_VARIABLE = r"(?:-(?:var|backend-config)[ =]{1,9}|\bTF_(?:VAR|TOKEN)_)(?P<name>[\w.-]{1,200}+)(?:=|: )"
_VARIABLES = [
    re.compile(pattern)
    for pattern in (  # In order: `"-var", "a=hunter2"`, `-var 'a=hunter2'`, `-var a="hunter2"`, `TF_VAR_a=hunter2`.
        r'"--?(?:var|backend-config)(?:=|",? ?")(?P<name>[\w.-]{1,200}+) ?= ?(?P<secret>(?:[^"\\]++|\\.)*+)',
        r"""-(?:var|backend-config)[ =]{1,9}(?P<quote>["'])(?P<name>[\w.-]{1,200}+) ?= ?"""
        r"(?P<secret>(?:(?!(?P=quote))(?:\\.|.))*+)",
        _VARIABLE + values.STRING,
        _VARIABLE + BARE,
    )
]


def _variables(text: Text) -> Iterator[Span]:
    """Terraform logs its command line with sensitive variables in it, so any variable's value may be a secret.

    Only plain words and small numbers are kept, and not even those under a name such as `password`.
    """
    for found in chain.from_iterable(pattern.finditer(text.value) for pattern in _VARIABLES):
        for span in values.secret(text, *found.span("secret")):
            if what_it_holds(found["name"]) is Holds.SECRET or not span.is_plain:
                yield span


# The id that `random_password` is imported by is the password, and the id of a `random_string` is the string.
_RANDOM_TYPE = r"random_(?:password|bytes|string)\."
_RANDOM_RESOURCE = re.compile(rf"\b{_RANDOM_TYPE}(?P<name>[\w-]++)(?:\[[^\]]*+\])?")
# What follows the address in `terraform import random_password.a hunter2`, in
# `random_password.a: Importing from ID "hunter2"...` and in `random_password.a: Refreshing state... [id=hunter2]`.
_ITS_ID = re.compile(
    r"""["']?,? (?:"(?P<argument>[^"]++)"|'(?P<quoted>[^']++)'|(?P<bare>[^\s"']++))"""
    r"""|: .*(?:ID "(?P<named>.*)"|\[id=(?P<id>.*)\])"""
)
_IMPORTED_FROM = re.compile(r'(?:imported from| id +=) "(?P<secret>.*)"')  # In a plan: `# (imported from "hunter2")`


def _ids_that_are_secrets(text: Text) -> Iterator[Span]:
    for resource in _RANDOM_RESOURCE.finditer(text.value):
        if resource[0].startswith("random_string") and what_it_holds(resource["name"]) is Holds.NOTHING:
            continue
        before = text.value[: resource.start()]
        if "# " in before:
            for line in islice(text.below(), 4):
                if found := _IMPORTED_FROM.search(line.value):
                    yield from values.secret(line, *found.span("secret"))
        elif (found := _ITS_ID.match(text.value, resource.end())) and (found[0][0] == ":" or "import" in before):
            yield from values.secret(text, *found.span(found.lastgroup or 0))


RULES = (
    *_ARGUMENTS,
    _PIPES,
    _SQL,
    _CI_MASK_COMMANDS,
    Rule(r"-var[ =\x22'\\]|-backend-config|TF_VAR_|TF_TOKEN_", _variables),
    Rule(
        rf'[ "]import[ "\\]|{_RANDOM_TYPE}[^ ]+(?:: [A-Z]| will be)',
        _ids_that_are_secrets,
    ),
)
