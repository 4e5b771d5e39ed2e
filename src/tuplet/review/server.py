"""The web server: on 127.0.0.1 alone, under a secret path, and for its own page only.

Any site that is open in the user's browser can send requests here. The secret keeps those out; the check of Host also
stops a name that was rebound to this machine, and that of Origin a page that somehow has the address.
"""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, Flask, Response, abort, request
from threadpoolctl import threadpool_limits
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from tuplet.errors import InputError, TupletError
from tuplet.io.output import json_text
from tuplet.results.pages import templates
from tuplet.review.session import Session

HOST = "127.0.0.1"
_MOST_BYTES = 16_000_000  # of a request: the numbers of two million photos
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(session: Session, secret: str, port: int) -> Flask:
    """The app, which answers only requests for `port` whose path starts with `secret`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BYTES
    hosts = (f"{HOST}:{port}", f"localhost:{port}")

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host")
        # A browser leaves Origin out when it only reads from the page's own site.
        origin = request.headers.get("Origin", f"http://{host}")
        if host not in hosts or origin != f"http://{host}":
            abort(403, "Tuplet answers only its own page.")
        first_segment = request.path.split("/")[1]
        if not secrets.compare_digest(first_segment.encode(), secret.encode()):
            abort(403, "Open the whole address that tuplet review printed. It is new at each start.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(TupletError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> Response:
        status = 400 if isinstance(error, InputError) else 500
        return Response(_bytes(str(error)), status, mimetype="text/plain")

    app.register_blueprint(_routes(session), url_prefix=f"/{secret}")
    return app


def _routes(session: Session) -> Blueprint:
    routes = Blueprint("review", __name__)
    calls = session.routes()

    @routes.get("/")
    def page() -> bytes:
        template = templates("tuplet.review").get_template(session.page)
        return _bytes(template.render(settings=session.settings()))

    @routes.post("/api/<name>")
    def call(name: str) -> Response:
        if name not in calls:
            abort(404)
        if not isinstance(request.json, dict):
            abort(400)
        reply = calls[name](request.json) or {}
        return Response(_bytes(json_text(reply | {"state": session.state()})), mimetype="application/json")

    @routes.get("/files/<name>")
    def file(name: str) -> Response:
        served = session.file(name)
        if served is None:
            abort(404)
        caching = "private, max-age=600" if served.media_type.startswith("image/") else "no-store"
        return Response(served.content, mimetype=served.media_type, headers={"Cache-Control": caching})

    return routes


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a file name that is not UTF-8 holds lone surrogates


class _QuietHandler(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: object) -> None:
        """Log nothing, since a log of requests would hold the secret."""


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Serve on other threads until the block ends, and give the block the address. Port 0 is any that is free."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Leave --port out to take a free one."
        ) from error
    # Requests, Learn, the encoder and the browser share the cores, and BLAS's threads stall when they must share.
    with listener, threadpool_limits(1, "blas"):
        port = listener.getsockname()[1]
        secret = secrets.token_urlsafe(18)
        app = make_app(session, secret, port)
        server = make_server(HOST, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{HOST}:{port}/{secret}/"
        finally:
            server.shutdown()
