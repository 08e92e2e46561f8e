"""Gives the user copies of the notebooks, and starts JupyterLab with the dashboards beside it."""

import hashlib
import json
import os
import secrets
import signal
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline.errors import EtlError
from pipeline.settings import NOTEBOOKS
from pipeline.store.snapshots import Store

_RECORD = ".originals.json"  # Holds the digest of each notebook as it was copied, to tell if it was edited.


def require_extra(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise EtlError(
            f"The dashboards need the extra `dashboard` (missing: {', '.join(missing)}). In the checkout, "
            "`./run dashboard` or `pip install '.[dashboard]'` installs it. `etl report` works without it."
        )


def copy_notebooks(folder: Path, store: Store) -> list[str]:
    """Copies each notebook into the folder, unless the user has edited the copy there.

    Returns the names of the edited copies whose original has changed since it was copied.
    """
    for reserved, name in ((store.root, "the store"), (NOTEBOOKS.resolve(), "the folder of the originals")):
        if folder.resolve().is_relative_to(reserved):
            raise EtlError(f"Your notebooks cannot live in {name}, {reserved}. Name another folder with --folder.")
    folder.mkdir(parents=True, exist_ok=True)
    copied = _read_record(folder / _RECORD)
    outdated = []
    for original in sorted(NOTEBOOKS.glob("*.ipynb")):
        copy = folder / original.name
        if not os.path.lexists(copy) or (not copy.is_symlink() and _digest(copy) == copied.get(copy.name)):
            copy.write_bytes(original.read_bytes())
            copied[copy.name] = _digest(original)
        elif copied.get(copy.name) != _digest(original):
            outdated.append(copy.name)
    (folder / _RECORD).write_text(json.dumps(copied, indent=2) + "\n", "utf-8")
    return outdated


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _read_record(file: Path) -> dict[str, str]:
    """If the file cannot be read, every copy counts as edited, so that none is overwritten."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def serve(folder: Path, store: Store, port: int | None, open_browser: bool, on_ready: Callable[[str], None]) -> None:
    """Runs the server until it is stopped. `on_ready` gets the address of the crash dashboard."""
    # Notebook kernels inherit these variables, so they find the store and use this installation's Python.
    os.environ |= {"ETL_STORE": str(store.root), "JUPYTER_PREFER_ENV_PATH": "1"}
    from jupyterlab.labapp import LabApp

    from pipeline.charts.server import HOME, add_dashboards

    token = secrets.token_hex(24)
    # Given as arguments, these override the user's Jupyter configuration. JupyterLab runs inside this process, so the
    # token is on no command line that `ps` could show.
    settings = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 8888 if port is None else port,
        "ServerApp.port_retries": 50 if port is None else 0,
        "ServerApp.base_url": "/",
        "ServerApp.root_dir": folder.resolve(),
        "ServerApp.open_browser": open_browser,
        "ServerApp.allow_root": True,  # Containers often have no other user.
        "ServerApp.log_level": "ERROR",
        "IdentityProvider.token": token,
        "MappingKernelManager.transport_encryption": "auto",
        "LabApp.log_level": "ERROR",
        "LabApp.default_url": HOME,
        "LabApp.open_browser": open_browser,
        "LabApp.extension_manager": "readonly",  # The default one queries a package index.
    }
    arguments = [f"--{name}={value}" for name, value in settings.items()]
    server = LabApp.initialize_server(argv=arguments)  # type: ignore[no-untyped-call]
    server.web_app.settings["page_config_hook"] = _without_announcements
    add_dashboards(server.web_app, store)
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGTERM))  # Ctrl-C stops all, with no "y/n" prompt.
    server.io_loop.add_callback(on_ready, f"http://127.0.0.1:{server.port}{HOME}?token={token}")
    server.start()


def _without_announcements(_handler: object, page: dict[str, Any]) -> dict[str, Any]:
    """Turns off JupyterLab's announcements plugin, which would fetch news and check for updates over the network."""
    disabled = [*page.get("disabledExtensions", ()), "@jupyterlab/apputils-extension:announcements"]
    return page | {"disabledExtensions": disabled}
