"""Serves the dashboards from JupyterLab's own server, behind its token. No notebook kernel is needed."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from jupyter_server.base.handlers import JupyterHandler
from tornado import web
from tornado.ioloop import IOLoop

from pipeline.charts import markup
from pipeline.charts.boards.page import ROOT
from pipeline.charts.live import LiveBoards
from pipeline.store.snapshots import Store

HOME = f"{ROOT}crashes"


class _Handler(JupyterHandler):
    def initialize(self, live: LiveBoards, drawer: ThreadPoolExecutor) -> None:
        self.live, self.drawer = live, drawer

    @web.authenticated
    async def get(self, board: str) -> None:
        self.set_header("Cache-Control", "no-store")
        if board == "snapshot":
            self.write(self.live.newest())
        elif "token" in self.request.query_arguments:
            # Jupyter has now set a login cookie. Drop the token from the URL, so that the URL is safe to share.
            rest = {name: values for name, values in self.request.query_arguments.items() if name != "token"}
            self.redirect(f"{self.request.path}?{urlencode(rest, doseq=True)}".rstrip("?"))
        else:
            title, page = await IOLoop.current().run_in_executor(self.drawer, self.live.draw, self.request.uri or "")
            self.write(markup.web_page(title, page, "startServedPage();", may_ask="'self'"))


def add_dashboards(application: web.Application, store: Store) -> None:
    # Pages are drawn in another thread, so that slow queries do not block JupyterLab. They share one connection, so one
    # thread is all that they can use.
    shared = {"live": LiveBoards(store, is_served=True), "drawer": ThreadPoolExecutor(1)}
    application.add_handlers(".*$", [(f"{ROOT}(.*)", _Handler, shared)])
