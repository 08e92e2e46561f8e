"""Turns what DuckDB returns into what JSON can hold."""

import math
from decimal import Decimal
from typing import Any


def plain(value: object) -> Any:
    """A time becomes ISO text, a decimal a number, and NaN or infinity null. So too within lists and dicts."""
    match value:
        case float():
            return value if math.isfinite(value) else None
        case None | bool() | int() | str():
            return value
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
