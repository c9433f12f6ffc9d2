"""Applies the rules of access to every request."""

from aiohttp import web
from aiohttp.typedefs import Handler

from hrm_agent.screen.access import Access, from_another_site
from hrm_agent.screen.pages import render

_SESSION_S = 30 * 24 * 3600
_OPEN_PATHS = ("/healthz", "/session")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def html(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, status=status, content_type="text/html")


def guard(app: web.Application, access: Access) -> None:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not access.knows_host(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="The screen does not go by this name. Add it to http_hosts.")
        if from_another_site(request.method, request.headers):
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        cookie = request.cookies.get(_cookie_name(request), "")
        if _is_open(request.path) or access.admits(cookie, request.headers.get("Authorization", "")):
            return await handler(request)
        if request.method == "GET":
            response = html(render("password.html", next=request.raw_path, wrong=False), 401)
        else:
            response = web.Response(text="Reload the page and sign in.", status=401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def sign_in(request: web.Request) -> web.Response:
        try:
            form = await request.post()
        except ValueError, LookupError:
            raise web.HTTPBadRequest(text="The form could not be read.") from None
        onward = _own_path(str(form.get("next", "/")))
        if not access.is_password(str(form.get("password", ""))):
            return html(render("password.html", next=onward, wrong=True), 401)
        response = web.Response(status=303, headers={"Location": onward})
        response.set_cookie(
            _cookie_name(request),
            access.session,
            max_age=_SESSION_S,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
        return response

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        # Nothing about a patient may stay in the browser's cache, and no script may outlive an upgrade.
        response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"

    app.middlewares.append(check)
    app.on_response_prepare.append(add_headers)
    app.router.add_post("/session", sign_in)


def _is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith("/static/")


def _own_path(target: str) -> str:
    own = target.partition("?")[0] in ("/", "/studies", "/report")
    return target if own and target.isascii() and target.isprintable() else "/"


def _cookie_name(request: web.Request) -> str:
    """Browsers share cookies between ports, and each room's agent has its own password."""
    port = request.host.rpartition(":")[2]
    return f"hrm_screen_{port if port.isascii() and port.isdigit() else ''}"
