"""Reads an API call's URL into a service and a path template.

  compute.googleapis.com  /compute/v1/projects/acme/zones/eu-1/disks/boot
  ->  compute             /compute/v1/projects/*/zones/*/disks/*

The user's own names become `*`, so that calls to the same operation can be counted together.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from pipeline.grammar.caching import remembered

# An API's version: `v1`, `v1beta1`, `2.0`, `2013-04-01`.
_VERSION = re.compile(r"v\d+(?:\.\d+)*(?:(?:p\d+)?(?:alpha|beta)\d*)?|alpha|beta|\d\.\d|\d{4}-\d\d-\d\d")
# A step that may be the API's own word: `disks`, `.well-known`, `oauth2`. Others, with digits or in capitals, are
# names.
_WORD = re.compile(r"[$_.]?(?![A-Z_]{2})[A-Za-z][A-Za-z_-]*|(?:oauth|ec|ipv|s)\d|k8s")
# Google's custom methods: `/projects/acme:getIamPolicy`.
_CUSTOM_VERB = re.compile(r"(?<=.):[a-z][A-Za-z]+$")
# A host that names no service: `10.0.0.1`, `[::1]`, `localhost`.
_NAMELESS_HOST = re.compile(r"[\d.]+|\[.*\]|[^.]*")

# How many of the user's names follow a word of the path. The default is one after a plural ("disks/boot"), and none
# after any other word. These are the exceptions, such as GitHub's "repos/OWNER/NAME".
_THE_REST = 1 << 16  # All that follows is one name, which may hold slashes: "contents/docs/a.md".
_NAMES_AFTER = {
    **dict.fromkeys(
        ("actions", "apis", "codespaces", "settings", "status", "sys", "dns", "kubernetes", "ms", "access"), 0
    ),
    **dict.fromkeys(("b", "policies", "people", "indices"), 1),
    "repos": 2,
    **dict.fromkeys(("o", "contents", "refs", "ref", "data", "metadata", "kv"), _THE_REST),
}
_VERBS = {"create", "get", "list", "edit", "update", "delete"}  # Some APIs end a path with one: `/clusters/create`.
_INSTANCE_METADATA = "169.254.169.254"  # Cloud SDKs ask here for credentials. Off the cloud, that times out.
_NO_SERVICE = {"api", "www", "app", "rest"}  # Parts of a host's name that say nothing: "api.acme.com".
# The customer's name, then the service: `acme.vault.azure.net`, `acme.z6.web.core.windows.net`.
_AZURE_DATA_PLANE = re.compile(
    r"[^.]+\.(?:z\d+\.)?(vault|managedhsm|blob|queue|table|file|dfs|web|azconfig|azurecr|servicebus)\."
)
_AZURE_STORAGE = {"blob", "queue", "table", "file", "dfs", "web"}

# Version 1 of the AWS SDK names a service by its endpoint ("logs"), and version 2 by its title ("CloudWatch Logs").
# Using the title for both lets runs with old and new providers be compared.
_AWS_SERVICES = {
    **{name.lower(): name for name in ("ACM", "EC2", "ECR", "ECS", "EKS", "IAM", "KMS", "RDS", "S3", "SNS", "SQS")},
    **{name.lower(): name for name in ("SSM", "STS", "CloudFormation", "CloudFront", "CloudTrail", "DynamoDB")},
    **{name.lower(): name for name in ("ElastiCache", "Firehose", "Kinesis", "Lambda", "Organizations", "Redshift")},
    "apigateway": "API Gateway",
    "autoscaling": "Auto Scaling",
    "elasticfilesystem": "EFS",
    "logs": "CloudWatch Logs",
    "monitoring": "CloudWatch",
    "route53": "Route 53",
    "secretsmanager": "Secrets Manager",
}

# What Terraform itself fetches to install providers and modules: `/.well-known/terraform.json`,
# `/v1/providers/hashicorp/aws/versions`, `/terraform-provider-aws_5.1.0_SHA256SUMS`.
_REGISTRY = re.compile(
    r"/\.well-known/terraform\.json|/(?:providers|modules)/.+/(?:versions|download(?:/\w+/\w+)?)$"
    r"|SHA256SUMS|\.zip$|/(?:index|\d+\.\d+\.[^/]+)\.json$"
)


class Endpoint(NamedTuple):
    service: str | None  # None if the host says no more than the provider's name does.
    template: str


def aws_service(name: str) -> str:
    return _AWS_SERVICES.get(name, name)


def is_registry(path: str) -> bool:
    return _REGISTRY.search(path) is not None


@remembered
def read_endpoint(host: str, path: str, plugin: str) -> Endpoint:
    """`host` has no port, and may be empty. `path` has no query."""
    verb = found[0] if (found := _CUSTOM_VERB.search(path)) else ""
    parts = [part for part in path.removesuffix(verb).split("/") if part]
    service: str | None
    first = parts[0].lower() if parts else ""
    is_azure = host.startswith("management.") or plugin.startswith("az") or "/resourcegroups/" in path.lower()
    if is_azure and first in ("subscriptions", "providers"):
        service, parts = _resource_manager(parts)
    elif first in ("api", "apis") and (
        plugin in ("kubernetes", "kubectl", "helm") or parts[1:3] == ["v1", "namespaces"]
    ):
        service, parts = _kubernetes(parts)
    else:
        service = _service(host, parts, plugin)
        # An Azure Storage path has no words of the API's at all: "/CONTAINER/BLOB".
        is_all_names = service in _AZURE_STORAGE and ".core." in host
        parts = ["*"] * min(len(parts), 2) if is_all_names else _without_names(parts)
    return Endpoint(service, "/" + "/".join(parts) + verb)


def _resource_manager(parts: list[str]) -> tuple[str, list[str]]:
    """Reads an Azure Resource Manager path: `/subscriptions/1/resourceGroups/a/providers/Microsoft.Compute/disks/b`.

    The steps alternate between a type and a name. The name after `providers` is the service, and is kept.
    """
    service, template = "Microsoft.Resources", parts.copy()
    for index in range(1, len(parts), 2):
        kind = parts[index - 1].lower()
        if kind == "providers" and index + 1 < len(parts) and parts[index + 1 :] != ["register"]:
            service = template[index] = ".".join(word[:1].upper() + word[1:] for word in parts[index].split("."))
        else:
            template[index] = "*"
        if kind == "resourcegroups":  # Clients differ on its case.
            template[index - 1] = "resourceGroups"
    return service, template


def _kubernetes(parts: list[str]) -> tuple[str, list[str]]:
    """Reads a Kubernetes path: `/apis/apps/v1/namespaces/a/deployments/b/scale`.

    After `/api/v1` or `/apis/GROUP/v1`, the steps alternate between the API's word and a name. The service is the
    group, or `core` if there is none.
    """
    start = 2 if parts[0] == "api" else 3
    rest = [part if index % 2 == 0 else "*" for index, part in enumerate(parts[start:])]
    return parts[1] if start == 3 and parts[1:] else "core", parts[:start] + rest


def _service(host: str, parts: list[str], plugin: str) -> str | None:
    is_nameless = _NAMELESS_HOST.fullmatch(host)
    # With a shared or private host, Google's service is the step before the version: "/compute/v1".
    if host == "www.googleapis.com" or (is_nameless and plugin.startswith("google")):
        return next((name for name, version in pairwise(parts[:3]) if _VERSION.fullmatch(version)), None)
    if host == _INSTANCE_METADATA:
        return "instance metadata"
    if is_nameless:
        return None
    if data_plane := _AZURE_DATA_PLANE.match(host):
        return data_plane[1]
    labels = host.split(".")
    if host.endswith(".googleapis.com"):
        return labels[0].rpartition("-")[2]  # A region may come first: "europe-west1-run".
    if plugin in labels:  # "acme.okta.com": what comes before the provider's name is the customer, or a region.
        return None
    return next((label for label in labels[:-1] if label not in _NO_SERVICE), labels[-2])


def _without_names(parts: list[str]) -> list[str]:
    """Puts `*` for each step that is the user's name: one that follows a plural, or that is not a plain word."""
    template: list[str] = []
    names_due = 0
    for index, part in enumerate(parts):
        if names_due > _THE_REST // 2:
            return [*template, "*"]
        if index < 4 and "*" not in template and _VERSION.fullmatch(part):
            template.append(part)
            names_due = 0
        elif part in _VERBS and index == len(parts) - 1:
            template.append(part)
        elif names_due or not _WORD.fullmatch(part):
            template.append("*")
            names_due = max(names_due - 1, 0)
        else:
            template.append(part)
            names_due = _NAMES_AFTER.get(part, int(part.endswith("s")))
    return template
