"""Serves ClickHouse's HTTP interface on loopback, as far as tests use it, with chdb as the engine.

Usage: chdb_front.py PORT FOLDER
"""

import gzip
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

session: Any = Session(sys.argv[2])  # type: ignore[no-untyped-call]
one_at_a_time = threading.Lock()


def run(sql: str, parameters: dict[str, str]) -> bytes:
    """Runs a statement with the request's settings, which last for that statement alone."""
    parameters.pop("wait_end_of_query", None)
    named = re.search(r" FORMAT (\w+)$", sql)
    with one_at_a_time:
        try:
            for name, value in parameters.items():
                session.query(f"SET {name} = '{value}'")
            return bytes(
                session.query(sql, named[1] if named else "TabSeparated").bytes()
            )
        finally:
            for name in parameters:
                session.query(f"SET {name} = DEFAULT")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            if self.headers["Content-Encoding"] == "gzip":
                body = gzip.decompress(body)
            sql = body.decode()
            if "query" in parameters:
                sql = parameters.pop("query") + "\n" + sql
            status, reply = 200, run(sql, parameters)
        except (RuntimeError, EOFError) as error:
            status, reply = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
