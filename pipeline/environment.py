"""Settings that come from the environment."""

import os

from pipeline.errors import EtlError


def number_from_environment(name: str, default: float) -> float:
    value = os.environ.get(name)
    try:
        return float(value) if value else default
    except ValueError:
        raise EtlError(f"${name} must be a number, and is {value!r}.") from None


def chunk_bytes() -> int:
    """How much text a worker holds at a time."""
    return max(int(number_from_environment("ETL_CHUNK_MB", 32) * 1_000_000), 1)
