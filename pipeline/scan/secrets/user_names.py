"""Replaces the user's name in a home folder: `/home/alice/infra` becomes `/home/user/infra`.

A name is not a credential, so the store keeps it. It is replaced only in text that is meant to be shared.
"""

import re

_HOME = re.compile(r"(?i)((?:/home|/Users|[A-Z]:(?:\\+|/)Users)(?:\\+|/))(?:[^\\/\"':]{1,40}(?=\\)|[^\\/\s\"':]+)")


def without_user_names(text: str) -> str:
    return _HOME.sub(r"\1user", text)
