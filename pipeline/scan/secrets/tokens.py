"""Finds tokens by a form that their issuer gives them, such as GitHub's `ghp_`. Covers gitleaks' default rules."""

import re
from collections.abc import Iterator

from pipeline.scan.secrets import looks
from pipeline.scan.secrets.patterns import rule
from pipeline.scan.secrets.text import Rule, Span, Text

# A token is one of these prefixes, and then at least 12 characters that are not just lower-case words.
_PREFIXES = "|".join(
    (
        r"ya29\.|GOCSPX-",  # Google
        r"gh[pousr]_|github_pat_",
        r"gl(?:pat|rt|dt|cbt|ptt|ft|ffct|imt|agent|oas|soat)-|GR1348941|_gitlab_session=",
        r"gl(?:sa|c)_",  # Grafana
        r"xox[a-z][.-]|xapp-",  # Slack
        r"hv[sbr]\.",  # Vault
        r"[sr]k_(?:live|test|prod)_|whsec_",  # Stripe
        r"sk-(?:proj|ant|svcacct|admin)-|pplx-|hf_|api_org_|bedrock-api-key-",  # AI services
        r"do[por]_v1_|dckr_pat_|fo1_|fm(?:2|1[ar])_|HRKU-|pscale_[a-z]+_|tk-us-|tskey-|sha256~",  # Clouds
        r"npm_|pypi-|rubygems_|CLOJARS_",  # Registries of packages
        r"AVNS_|pul-|ico-|pnu_|SG\.|xkeysib-",
        r"shp(?:at|ca|pa|ss)_|shippo_[a-z]+_|sq0(?:atp|csp)-|duffel_[a-z]+_|FLWSECK_TEST-",  # Shops
        r"sntry[su]_|dt0c01\.|NR(?:AK|II|JS)-|sgp_|PMAK-|lin_api_|ntn_|rdme_|fio-u-|p8e-|sm_[aps]at_|s-s4t2[a-z]+-",
        r"AGE-SECRET-KEY-|ops_eyJ|dp\.(?:pt|st|sa|ct)\.",  # Secret managers
    )
)
# Ordinary text may start as these tokens do (`SK`, `API-`, `pat`), so the whole token is matched.
_FORMS = (
    r"(?:ABSK|AKCp|cmVmd|LTAI|EZ[AT]K|EAA[AMC]|ATATT3)[\w+/=-]{20,}",
    r"sk-\w{20}T3BlbkFJ\w{20}|4b1d(?![0-9a-f]{36})[A-Za-z0-9]{38}\b|\d{15,16}[|%][\w-]{27,40}",
    r"[a-z]+_\w{5,30}\.\w{4,6}\.acc[_-][\w-]{10,}\.[\w+/=-]{30,}|[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk",
    r"(?:dapi|SK)[0-9a-fA-F]{32}\b|v1\.0-[0-9a-f]{24}-[0-9a-f]{146}|API-[A-Z0-9]{26}\b",
    r"[ps]at\.[\w-]{22}\.\w{24}\.\w{20}|pat\w{14}\.[0-9a-f]{64}",
    r"(?:eyJrIjoi|ZXlK)[\w+/=]{40,}",  # Grafana's old form, and an encoded JWT
)
# These are matched whole too. They need not look generated, so each has a cue of its own, which is its key here.
_FORMS_WITH_CUES = {
    "A[KSB]IA|ACCA": r"A(?:[KSB]IA|CCA)(?<![A-Z0-9]....)[A-Z0-9]{16}(?![A-Z0-9])",  # AWS
    "AIza": r"AIza[\w-]{35}",  # Google
    "eyJ": r"eyJ(?<![\w-]...)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # A JWT
    "LS0tLS1CRUdJTi": r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklW|FQyBQUklW|PUEVOU1NI)[\w+/=]+",  # A private key, encoded
    r"\.atlasv1\.": r"(?<![A-Za-z0-9])[A-Za-z0-9]{0,20}+\.atlasv1\.[\w-]{20,}",  # HCP Terraform
    r"(?:^|[^A-Za-z0-9./_])s\.[A-Za-z0-9]": r"s\.(?<![\w./]..)(?=[A-Za-z]{0,23}\d)[A-Za-z0-9]{24}(?![\w(])",  # Vault
    "Q~": r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    "A3-": r"A3-[A-Z0-9]{6}-[A-Z0-9-]{29,30}",  # 1Password
    r"\$(?:2[aby]|[156y]|apr1|argon2i?d?)\$": r"\$\w{1,8}\$[\w./$=,+]{20,}",  # A password's hash
}
_NOT_PLAIN_WORDS = r"(?![a-z]{1,15}(?:[_.-][a-z]{1,15})*+(?![\w+/]))"  # Keeps `npm_config_registry`.

_FORM = rf"(?<![A-Za-z0-9])(?:{'|'.join(_FORMS)})"
_LONG_WORD = re.compile(r"[\w+/=.|%-]{24,}+")


def _by_form(text: Text) -> Iterator[Span]:
    """Tries _FORMS only in words that look generated. Trying them everywhere takes a tenth of an ingest's time."""
    for word in _LONG_WORD.finditer(text.value):
        if looks.is_made_up(word[0]):
            yield from (text.span(*found.span()) for found in re.compile(_FORM).finditer(text.value, *word.span()))


RULES = (
    rule(_PREFIXES, rf"(?<![A-Za-z0-9])(?P<secret>(?:{_PREFIXES}){_NOT_PLAIN_WORDS}[\w+/=.~-]{{11,}}[\w=-])"),
    Rule(None, _by_form),
    *(rule(cue, rf"(?P<secret>{form})") for cue, form in _FORMS_WITH_CUES.items()),
    rule(r"hooks\.slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w+/]+)"),
)
