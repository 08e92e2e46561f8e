"""Masks credentials in lines of text, leaving names, quotes and the line's structure as they are.

Polars finds the few lines that may hold a secret; Python's regex engine, which can look around, then masks them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

MASK = "[masked]"
# A private key or heredoc is followed for at most this many lines, so a chunk needs this much of the one before.
BLOCK_LINES = 200

_KEY_WORD = (
    "(?:passw(?:or)?d|passphrase|[_-]pwd|[_-]pass|secret|token|credential|authorization|cookie|connection[_-]?string"
    "|(?:api|access|account|app|application|auth|client|encryption|license|master|primary|private|secondary"
    "|shared|signing|subscription)[_-]?key|kube_?config(?:_raw)?|user[_-]?data)"
)
# `secret_string` holds a secret; `secret_id` and `password_length` do not.
_KEY = _KEY_WORD + "(?:[_-]?(?:key|value|string|binary|data|text|hash|pem|openssh|base64|b64|json|wo|s|[0-9]))*"
_COLOURS = r"(?:\x1b\[[0-9;]*m)*"
_GAP = r"(?:[ \t]|\x1b\[[0-9;]*m)*"
_QUOTE = r"""(?:\\*["']|&quot;)?"""
# A string at any depth of escaping, or the rest of the line if it is cut.
_STRING = r"""(?P<quote>\\*["']|&quot;)(?P<secret>.*?)(?=(?<!\\)(?:\\\\)*(?P=quote)|$)"""
_WORD = r"""(?P<secret>(?:(?!&[\w.-]+=|\\+[nrt"]|["'](?:[\s,}\])]|$))[^\s\x1b])+)"""
_UNQUOTED = r"""(?![ \t]|\[?\\*["']|\[\]string)"""
_REST = r"""(?P<secret>(?:(?!\\+[rn]|"(?:[\s,}\]]|$)| \| \|| (?:tf_\w+|@\w+|timestamp)=)[^\x1b])+)"""
_NO_VALUE = re.compile(
    r"(?:null|nil|<nil>|true|false|none|<computed>|<?sensitive>?|\(.*|[{\[]+|[{\[][}\]]|<<-?\w+|\*+|\[masked\].*"
    r"|(?:var|local|data|module|each)\.[\w.\[\]-]+|\$\{[^}]*\}|\w+_\w+\.[\w-]+\.\w+|\w+\(.*|)[,;]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Secret:
    name: str
    cue: str  # Found by polars, in any case, in every line that the patterns would change.
    patterns: tuple[str, ...]  # Each masks its group `secret`.


SECRETS = (
    Secret(
        "private key",
        "PRIVATE KEY",
        (r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>(?:(?!-----END)[^\"]){16,})",),
    ),
    Secret(
        "variable on the command line",
        "-var[ =\"']|-backend-config|TF_VAR_|TF_TOKEN_",
        (
            # As one of Go's quoted arguments, in quotes of its own, or bare.
            r""""--?(?:var|backend-config)(?:=|", ?")[\w.-]+ ?= ?(?P<secret>(?:[^"\\]|\\.)*)""",
            r"""-(?:var|backend-config)[ =]+(?P<quote>\\*["'])[\w.-]+ ?= ?(?P<secret>.*?)(?=(?<!\\)(?P=quote)|$)""",
            rf"(?:-(?:var|backend-config)[ =]+|\bTF_(?:VAR|TOKEN)_)[\w.-]+(?:=|: ){_STRING}",
            rf"""(?:-(?:var|backend-config)[ =]+|\bTF_(?:VAR|TOKEN)_)[\w.-]+(?:=|: )(?!\\*["']){_WORD}""",
        ),
    ),
    Secret(
        "header",
        "authorization|cookie|bearer |basic [a-z0-9+/]{8}|-auth",
        (
            rf"""(?i)(?<![\w.])(?:authorization|cookie|x-[\w-]*auth[\w-]*):{_GAP}{_UNQUOTED}{_REST}""",
            r"\b(?:[Bb]earer|Basic) (?P<secret>(?=[\w.~+/-]*[0-9=]|\w[a-z]*[A-Z]\w*[A-Z])[\w.~+/=-]{8,})",
        ),
    ),
    Secret(
        "value of a sensitive key",
        rf"""{_KEY}(?:\\*["']|&quot;)?{_GAP}[:=>,]|[;"' ]pwd=|--(?:password|token) """,
        (
            # Both sides of a diff: `password: "old" => "new"`.
            rf'(?i){_KEY}{_QUOTE}{_GAP}[:=]{_GAP}"(?:[^"\\]|\\.)*"{_GAP}[=-]>{_GAP}{_STRING}',
            rf"(?i){_KEY}{_QUOTE}{_GAP}(?:=>|[:=]){_GAP}(?:\[\]string\{{|\[|cty\.StringVal\()?{_STRING}",
            # The struct dumps of 0.3 to 0.11.
            rf'(?i){_KEY}":\*?&?terraform\.ResourceAttrDiff\{{Old:(?P<secret>.*?), NewComputed',
            rf"""(?i){_KEY}\\*["'], ?\\*["']value\\*["']: ?{_STRING}""",
            rf"(?i){_KEY}>(?:<!\[CDATA\[)?(?P<secret>[^<]+)(?:</|$)",
            rf"""(?i)(?:{_KEY}|(?<=[;"' ])pwd){_GAP}={_GAP}(?![ \t>]|\\*["']|&quot;){_WORD}""",
            rf"""(?i)--(?:password|token) (?!-){_WORD}""",
            rf'(?i){_KEY}\\*": ?(?P<secret>\d+)',
            # After a colon, a bare value is told from prose and from an address by where it stands and what it holds.
            rf"""(?i)(?:^|(?<=[ \t{{\[,(m])|(?<=\\n))(?<![\w.]m)[\w-]{{0,60}}?{_KEY}:{_GAP}{_UNQUOTED}"""
            rf"(?=\S*[^a-z\s:,.]|\S+{_COLOURS}[ |]*$){_WORD}",
        ),
    ),
    Secret(
        "planned value",
        f"{_KEY}: (?:planned|was|value)",
        (rf"(?i)\.{_KEY}: (?:planned value|was|value) (?P<secret>.*cty\.StringVal.*)",),
    ),
    Secret(
        "password in a URL",
        "://[^ /]+@|@tcp\\(",
        (
            r"""://[^\s/:@"']*:(?P<secret>[^\s/"]+)@""",
            r"""://(?P<secret>[\w-]{20,})@""",
            r"""(?<![\w-])[\w-]+:(?P<secret>[^\s"]{1,200})@tcp\(""",
        ),
    ),
    Secret(
        "signed URL",
        "signature=|sig=|[?&]key=",
        (r"(?i)(?:signature|(?:[?&;]|\\u0026)(?:sig|key))=(?P<secret>[\w%+/=.~-]+)",),
    ),
    Secret(
        "well-known token",
        r"(?-i:AKIA|ASIA|AIza|ya29\.|gh[pousr]_|github_pat_|gl[a-z]{2,3}-|xox[a-z]-|\.atlasv1\.|hv[sb]\.|[sr]k_live_"
        r"|sk-(?:proj|ant)|eyJ|do[por]_v1_|npm_|SG\.|hooks\.slack|Q~)",
        (
            r"(?<![A-Z0-9])(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Z0-9])",
            r"(?P<secret>AIza[\w-]{35}|ya29\.[\w.-]{20,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}"
            r"|\bgl(?:pat|rt|dt|cbt)-[\w-]{16,}|xox[a-z]-[\w-]{10,}|[A-Za-z0-9]{0,20}\.atlasv1\.[\w-]{20,}"
            r"|\bhv[sb]\.[\w-]{20,}|[sr]k_live_\w{16,}|sk-(?:proj|ant)[\w-]{20,}|do[por]_v1_[0-9a-f]{20,}"
            r"|npm_[A-Za-z0-9]{36}|SG\.[\w-]{16,}\.[\w-]{16,}|[\w~.]{3}\dQ~[\w~.-]{31,34}"
            r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
            r"hooks\.slack\.com/services/(?P<secret>[\w/]+)",
        ),
    ),
)

_CUE = "(?i-u)" + "|".join(secret.cue for secret in SECRETS).replace("[^ /]", "(?u:[^ /])")
_RULES = [(re.compile(secret.cue, re.IGNORECASE), [re.compile(p) for p in secret.patterns]) for secret in SECRETS]
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY(?!.*-----END)")
_HEREDOC = re.compile(rf"(?i){_KEY}{_QUOTE}{_GAP}={_GAP}<<-?(\w+)")
_BLOCK_VALUE = re.compile(rf"(?i){_KEY}=$")  # hclog puts a value with line breaks on the lines below.
_BASE64_RUN = re.compile(
    r"(?:(?<=\dm)|(?<![\w./:+-])(?<!\x1b\[))(?P<secret>[A-Za-z0-9+/=]{20,}|\[masked\])(?![\w.:/-])"
)
_BASE64_END = re.compile(
    rf"""(?:^|[^a-z ]|\dm) *(?<![\w/+=])(?P<secret>[A-Za-z0-9+/=]{{4,}}){_COLOURS}(?:\\n)?["' |]*$"""
)
_BLOCK_LINE = re.compile(r"(?:  |\| )(?:[+~-] )?(?P<secret>[^ ].*)$")
_HOME = re.compile(r"(?i)((?:/home|/Users|[A-Z]:(?:\\+|/)Users)(?:\\+|/))(?:[^\\/\"':]{1,40}(?=\\)|[^\\/\s\"':]+)")


def _hide(match: re.Match[str]) -> str:
    if _NO_VALUE.fullmatch(match["secret"]) and not (match.groupdict().get("quote") and "(" in match["secret"]):
        return match[0]
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def mask_line(line: str) -> str:
    for cue, patterns in _RULES:
        if cue.search(line):
            for pattern in patterns:
                line = pattern.sub(_hide, line)
    return line


def mask(lines: pl.DataFrame) -> pl.DataFrame:
    """Masks the column `text`. Masking twice changes nothing more."""
    text = lines["text"]
    rows = text.str.contains(_CUE).arg_true()
    changed: dict[int, str] = {}
    for row, line in zip(rows, text.gather(rows), strict=True):
        if (masked := mask_line(changed.get(row, line))) != line:
            changed[row] = masked
        if mask_block := _block_opened_by(line):
            below = lines.slice(row + 1, BLOCK_LINES).filter(pl.col("source") == lines["source"][row])["text"]
            changed.update(enumerate(mask_block([changed.get(i, t) for i, t in enumerate(below, row + 1)]), row + 1))
    if not changed:
        return lines
    order = sorted(changed)
    return lines.with_columns(text.scatter(order, [changed[row] for row in order]))


def _block_opened_by(line: str) -> Callable[[list[str]], list[str]] | None:
    if _KEY_BLOCK.search(line):
        return _mask_key_block
    if heredoc := _HEREDOC.search(line):
        return lambda below: _mask_until(below, re.compile(rf"(?:^|[\sm]){heredoc[1]}\b"))
    if _BLOCK_VALUE.search(line):
        return lambda below: _mask_until(below, re.compile(r"^(?!.* \| )"))
    return None


def _mask_key_block(below: list[str]) -> list[str]:
    """Other output may interleave with the key's lines, so only what looks like base64 goes."""
    masked, since_key_line = [], 0
    for line in below:
        if since_key_line > 10:
            break
        body, end, tail = line.partition("-----END")
        hidden, runs = _BASE64_RUN.subn(_hide, body)
        if not runs and since_key_line == 0:  # The last line is shorter.
            hidden = _BASE64_END.sub(_hide, body)
        masked.append(hidden + end + tail)
        since_key_line = 0 if runs else since_key_line + 1
        if end:
            break
    return masked


def _mask_until(below: list[str], end: re.Pattern[str]) -> list[str]:
    masked = []
    for line in below:
        if end.search(line):
            break
        hidden, count = _BLOCK_LINE.subn(_hide, line)
        masked.append(hidden if count or not line.strip() else MASK)
    return masked


def without_user_names(text: str) -> str:
    return _HOME.sub(r"\1user", text)
