"""Reads a plugin's kind, name and version from the path and arguments that Terraform starts it with.

  /usr/bin/terraform-provider-aws                                     up to 0.9
  .terraform/plugins/linux_amd64/terraform-provider-aws_v2.7.0_x4     0.10 to 0.12
  .../registry.terraform.io/hashicorp/aws/5.1.0/linux_amd64/FILE      from 0.13
  /usr/bin/terraform internal-plugin provisioner file                 built into Terraform, 0.7 to 0.14

The folders win over the file's name, which the provider's author chooses and which may have no version.
"""

import re
from typing import NamedTuple

from pipeline.grammar.caching import remembered

_VERSION = r"\d+\.\d+\.\d+(?:-(?!(?:linux|darwin|windows))[\w.-]+?)?"  # `5.1.0`, `5.1.0-beta.1`
_PLATFORM = r"(?:linux|darwin|windows|freebsd|openbsd|netbsd|solaris)_[a-z0-9]+"
# `terraform-provider-aws_v5.1.0_x5`, `terraform-provisioner-file`
_FILE = re.compile(rf"terraform-(provider|provisioner)-([^_.]+)(?:[_.]v?({_VERSION})(?=$|[_+]|\.exe|-[ldw]))?")
# `terraform-provider-acme-v1.2.3`, where the version would otherwise be read as part of the name.
_VERSION_AFTER_DASH = re.compile(r"-v?(\d+\.\d+\.\d+)(?=$|[_.])")
# `registry.terraform.io/hashicorp/aws/5.1.0/linux_amd64/terraform-provider-aws`
_FOLDERS = re.compile(rf"([^/]+/[^/]+/([^/]+))/(\d+\.\d+\.\d+[^/]*)/({_PLATFORM})/[^/]+$")
# `.terraform/plugins/linux_amd64/terraform-provider-aws`
_FLAT_FOLDER = re.compile(rf"/({_PLATFORM})/[^/]+$")
# `"internal-plugin", "provisioner", "file"`
_BUILT_IN = re.compile(r"internal-plugin\W+(provider|provisioner)\W+([\w-]+)")


class Binary(NamedTuple):
    kind: str  # `provider` or `provisioner`
    name: str
    version: str | None = None
    address: str | None = None  # `registry.terraform.io/hashicorp/aws`
    platform: str | None = None
    is_built_in: bool = False

    @property
    def program(self) -> str:
        return f"terraform-{self.kind}-{self.name}"


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


@remembered
def read_binary(path: str, args: str | None = None) -> Binary | None:
    """None if neither names a plugin, as when `path` is Terraform's own executable."""
    if args and (built_in := _BUILT_IN.search(args)):
        return Binary(built_in[1], built_in[2], is_built_in=True)
    path = re.sub(r"\\+", "/", path)
    file = _FILE.match(_VERSION_AFTER_DASH.sub(r"_v\1", file_name(path)))
    if file is None:
        return None
    if folders := _FOLDERS.search(path):
        return Binary(file[1], folders[2], folders[3], folders[1], folders[4])
    platform = _FLAT_FOLDER.search(path)
    return Binary(file[1], file[2], file[3], platform=platform[1] if platform else None)
