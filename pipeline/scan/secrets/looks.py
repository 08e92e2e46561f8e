"""What a value looks like by itself: generated, chosen as a password, or plain words."""

import re

import polars as pl

from pipeline.grammar.caching import remembered
from pipeline.scan.columns import true_at

# A joint is a change of case, or to a digit, such as `aBC`, `a7B` or `XyZ`. A name in CamelCase seldom has one, and 16
# generated characters nearly always do.
_JOINT = "[a-z][A-Z][A-Z0-9]|[a-z][0-9]+[A-Z]|[A-Z0-9][a-z][A-Z]|[0-9][a-z]{2}[A-Z]|[A-Z][0-9]+[a-z]|[A-Z]{2}[a-z][0-9]"
# `24!` in `Summer2024!`, or `r@2` in `Winter@2024`. A version such as `acme@v1` does not count.
_SIGN_BY_A_DIGIT = r"[A-Za-z0-9][0-9][!#$*]|[A-Za-z](?:[!#$][A-Za-z]*|@|@[a-uw-z][a-z]*)[0-9]"
CUE = f"{_JOINT}|[a-z0-9]{{24}}|[A-Z0-9]{{24}}|{_SIGN_BY_A_DIGIT}"
_WORD = "[A-Za-z0-9+/_!#$%&*?@^~.-]{8,}"

_SHORT, _LONG = 12, 16  # Under 12 characters nothing counts as generated, and under 16 it takes more evidence.
_LONGEST_PASSWORD = 64
_JUDGED_CHARS = 1000  # A token may be a whole file in base64. Its start tells enough.
_HAS_JOINT, _HAS_SIGN = re.compile(_JOINT), re.compile(_SIGN_BY_A_DIGIT)
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9])(?:[a-z0-9]{24,}|[A-Z0-9]{24,})(?![A-Za-z0-9])")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
# Consonants and vowels take turns, as in `Policy` and not in `Qxbt`.
_SPEAKABLE = re.compile(
    r"(?i)(?!.*(?:q[^u]|j[^aeiou]|[qxjz].*[qxjz]))[^aeiou]{0,3}(?:[aeiouy]{1,2}[^aeiou]{1,4})*[aeiouy]{0,2}"
)
# Both cases and no slash, but not a variable (`$Name`, `${x}`), an e-mail address or a `[placeholder]`.
_PASSWORD = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?!\$\w+$|.*@[\w-]+\.[a-z]|.*\$[{(]|\W*\[[\w-]+\])[^\s/]{8,}")
# `required`, `DEFAULT`, `maxAge`, `24h`, `v2`, `sha256`
_PLAIN_PIECE = re.compile(
    r"[a-z]{1,15}|[A-Z]{1,15}|[a-z]{0,12}(?:[A-Z]{2,5}(?![a-z])|[A-Z][a-z]{2,14}|Id|In|On|Of|To)++|\d{1,6}[A-Za-z]{0,2}"
    r"|[A-Za-z]\d{1,2}[a-z]{0,2}|(?i:sha|rsa|aes|[hre]s|ec|oauth|utf|base|tls|route)\d{1,4}|"
)
# A plain word that may still be a real secret: `mysecret`, `changeme`.
_STANDS_IN = re.compile(r"(?i)\w*(?:secret|passw|token|changeme|letmein)\w*")


def _noise(piece: str) -> float:
    """How many of the piece's characters look random. A short word such as `Get` may be chance, and counts half."""
    if piece.isdigit() or not any(letter in "aeiouy" for letter in piece.lower()) or not _SPEAKABLE.fullmatch(piece):
        return 0 if piece.isdigit() and len(piece) >= 4 else len(piece)
    return 0 if len(piece) >= 4 else 1.5 if len(piece) == 3 and piece.istitle() else len(piece)


@remembered
def is_generated(token: str) -> bool:
    """`Pds6RTXFW1lNmh08` and 32 hex digits are. `AmazonEC2ContainerRegistry` and `sg-0a1b2c3d4e5f67890` are not."""
    if len(token := token[:_JUDGED_CHARS]) < _SHORT:
        return False
    if any(len(re.findall("[A-Za-z][0-9]", run)) >= 2 for run in _LONG_RUN.findall(token)):
        return True
    is_short = len(token) < _LONG
    # Separators are rare in base64, and common in names.
    if len(_HAS_JOINT.findall(token)) <= is_short or len(re.findall("[/_-]", token)) > 1 + len(token) / 10:
        return False
    return sum(map(_noise, _PIECE.findall(token))) >= (0.6 if is_short else 0.42) * len(token)


def is_password(value: str) -> bool:
    """Both cases and a sign, by a digit or among random letters: `Summer2024!`, `t-Bw#4NV*t3M`."""
    if len(value) > _LONGEST_PASSWORD:
        return False
    is_scrambled = re.search(r"\w[!#$*^]", value) and is_generated(re.sub(r"[\W_]", "0", value))
    return bool((is_scrambled or _HAS_SIGN.search(value)) and _PASSWORD.fullmatch(value))


def may_be_made_up(texts: pl.Series) -> pl.Series:
    """Whether each text has a word that is generated or a password. Python judges each distinct word only once."""
    rows = texts.str.contains(CUE).arg_true()
    words = pl.DataFrame({"row": rows, "word": texts.gather(rows).str.extract_all(_WORD)}).explode("word")
    distinct = words["word"].unique()
    made_up = [word for word in distinct.filter(distinct.str.contains(CUE)) if is_made_up(word)]
    found = words.filter(pl.col("word").is_in(made_up))["row"]
    return true_at(found, len(texts))


@remembered
def is_made_up(word: str) -> bool:
    return is_password(word) or any(map(is_generated, re.findall(r"[\w+/-]+", word) + re.findall(r"[\w-]+", word)))


@remembered
def is_plain(value: str) -> bool:
    """Words and small numbers, as a setting or a name has: `required`, `24`, `eu-west-1`, `SYMMETRIC_DEFAULT`."""
    pieces = re.split(r"[-_ ./:,]", value)
    return not _STANDS_IN.fullmatch(value.replace("_", "-")) and all(map(_PLAIN_PIECE.fullmatch, pieces))
