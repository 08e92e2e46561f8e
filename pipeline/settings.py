"""What is fixed for one installation: version numbers, data files, and settings from the environment."""

import os
from pathlib import Path

from pipeline.errors import EtlError

# The layout on disk. A store with a higher number is refused untouched. See store/migrations.py.
FORMAT = 2

# Raise this with any change that gives other rows for the same lines. Stores then offer `etl rebuild`.
PARSER_VERSION = 5

# The last parser that masks more than the one before it. Text from an earlier one comes with a warning.
MASKING_SINCE = 4

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent  # Inside a wheel's package, beside a checkout's.

SQL = _ROOT / "sql"
NOTEBOOKS = _ROOT / "notebooks"
SIGNATURE_RULES = _PACKAGE / "grammar" / "signature_rules.toml"

DUCKDB_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def number_from_environment(name: str, default: float) -> float:
    value = os.environ.get(name)
    try:
        return float(value) if value else default
    except ValueError:
        raise EtlError(f"${name} must be a number, and is {value!r}.") from None


def chunk_bytes() -> int:
    """How much text a worker holds at a time."""
    return max(int(number_from_environment("ETL_CHUNK_MB", 25) * 1_000_000), 1)
