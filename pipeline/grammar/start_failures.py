"""Reads the errors that say that a plugin never started: which plugin it was, and why.

failed to instantiate provider "registry.terraform.io/acme/db" to obtain schema: fork/exec
.terraform/providers/.../terraform-provider-db_v1.2.0: exec format error
"""

import re
from typing import NamedTuple

from pipeline.grammar.binaries import Binary, read_binary

_PATH = r"(?:[A-Za-z]:)?[^\s:\"']*terraform-provi(?:der|sioner)-[^\s:\"',]+"
# `Unrecognized remote plugin message`, `fork/exec /plugins/terraform-provider-db: permission denied`. A space may be a
# line break, since the console wraps the text.
_FAILED = re.compile(
    r"Unrecognized\sremote\splugin\smessage|timeout\swhile\swaiting\sfor\splugin\sto\sstart"
    r"|plugin\sexited\sbefore\swe\scould\sconnect|Incompatible\s(?:core\s)?API\sversion\swith\splugin"
    r"|(?:fork/exec|exec:)\s[^\n]{0,400}?terraform-provi[^\s:]+:\s"
)
# `failed to instantiate provider "registry.terraform.io/acme/db"`
_NAMED = re.compile(r"[Ff]ailed to instantiate (provider|provisioner) \"([\w./:-]+)\"")
# The plugin printed nothing where its handshake was due: `Unrecognized remote plugin message: This usually means`.
_SILENT = re.compile(r"plugin message:\s*(?:$|\.\.|This usually means|Failed to read any lines)|exited before we could")
# `ELF architecture: EM_AARCH64 (current architecture: amd64)`. go-plugin's error first lists every possible cause,
# "compiled for the wrong architecture" among them, so only the facts that it prints below that list are read.
_ARCHITECTURE = re.compile(r"(?:ELF|MachO|PE) architecture: (\S+) \(current architecture: (\w+)\)")
# Go's name for an architecture, with the names that ELF, Mach-O and PE files have for it.
_ARCHITECTURES = {
    "amd64": ("EM_X86_64", "CpuAmd64", "amd64"),
    "arm64": ("EM_AARCH64", "CpuArm64", "arm64"),
    "386": ("EM_386", "Cpu386", "386"),
    "arm": ("EM_ARM", "CpuArm", "arm"),
}
_CAUSES = {
    "wrong_architecture": r"exec format error|bad CPU type|not a valid Win32 application"
    r"|not compatible with the version",
    "missing_library": r"(?:loading|load) shared librar|GLIBC_[\d.]+' not found|Library not loaded|Error relocating"
    r"|Symbol not found|exit status (?:127|0xc0000135|3221225781)\b",
    "not_executable": r"permission denied|operation not permitted|Access is denied|Mode: -..-..-..-",
    "out_of_memory": r"cannot allocate memory|paging file is too small|out of memory|failed to reserve page",
    "missing_file": r"no such file or directory|cannot find the (?:file|path)|file does not exist",
    "file_busy": r"text file busy|being used by another process",
    "start_timeout": r"timeout while waiting for plugin to start",
    "incompatible_protocol": r"Incompatible (?:core )?API version",
}
UNEXPLAINED = "handshake_failed"
START_CAUSES = (*_CAUSES, UNEXPLAINED)


class StartFailure(NamedTuple):
    binary: Binary | None
    cause: str
    is_silent: bool  # The plugin exited without printing anything. If it did print, it is Terraform that killed it.


def read_start_failures(text: str) -> list[StartFailure]:
    """One for each plugin that an error's summary and detail name."""
    if not _FAILED.search(text):
        return []
    starts = [named.start() for named in _NAMED.finditer(text)] or [0]
    parts = [text[start:stop] for start, stop in zip(starts, [*starts[1:], len(text)], strict=True)]
    return [
        StartFailure(_binary_in(part), cause_in(part) or UNEXPLAINED, bool(_SILENT.search(part)))
        for part in parts
        if _FAILED.search(part)
    ]


def cause_in(text: str) -> str | None:
    """One of START_CAUSES, from Terraform's error or from what the system's loader wrote to the plugin's stderr."""
    built = _ARCHITECTURE.search(text)
    is_emulated = built is not None and built[1] == "CpuAmd64"  # On an ARM Mac, Rosetta may run it.
    if built and built[1] not in _ARCHITECTURES.get(built[2], built.groups()) and not is_emulated:
        return "wrong_architecture"
    words = " ".join(text.split())
    return next((cause for cause, pattern in _CAUSES.items() if re.search(pattern, words)), None)


def _binary_in(text: str) -> Binary | None:
    """The plugin that the text names. A path with a registry address is best, and then the name in quotes."""
    at = text.find("terraform-provi")
    path = re.search(_PATH, text[max(at - 400, 0) : at + 400]) if at >= 0 else None
    binary = read_binary(path[0]) if path else None
    if binary and binary.address:
        return binary
    if named := _NAMED.match(text):
        address = named[2] if named[2].count("/") == 2 else None
        return Binary(named[1], named[2].rpartition("/")[2], binary and binary.version, address)
    return binary
