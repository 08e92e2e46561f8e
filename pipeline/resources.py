"""Where the data files are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent

SQL = _ROOT / "sql"
NOTEBOOKS = _ROOT / "notebooks"
SIGNATURE_RULES = _PACKAGE / "parse" / "signature_rules.toml"
