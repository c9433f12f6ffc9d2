"""The screen's addresses."""

import asyncio
import math
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from hrm_agent.errors import HrmError
from hrm_agent.screen.access import Access
from hrm_agent.screen.feed import BEAT_S, Feed
from hrm_agent.screen.guard import guard, html
from hrm_agent.screen.pages import STATIC, render
from hrm_agent.screen.procedure import Procedure
from hrm_agent.service.agent import Agent
from hrm_agent.study.record import Study
from hrm_agent.views.rendering import STYLES
from hrm_agent.views.report import file_name, report_pieces
from hrm_agent.views.study import StudyView

STUDIES_A_PAGE = 25
_LARGEST_REQUEST_BYTES = 64 * 1024
_NO_STUDY = "There is no such study. It may have been deleted."


@web.middleware
async def _plain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except HrmError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


def application(agent: Agent, access: Access, uncovered: bool) -> web.Application:
    procedure = Procedure(agent)
    feed = Feed(agent, procedure)
    agent.subscribe(feed.changed)
    routes = web.RouteTableDef()

    def study_of(request: web.Request) -> Study:
        study = agent.study(request.query.get("study", ""))
        if study is None:
            raise web.HTTPNotFound(text=_NO_STUDY)
        return study

    @routes.get("/")
    async def screen(request: web.Request) -> web.Response:
        values = procedure.values(request.query)
        page = render(
            "procedure.html",
            **values,
            broker=agent.connected,
            healthy=agent.healthy,
            beat_ms=1000 * BEAT_S,
            uncovered=uncovered,
        )
        return html(page, 404 if values["pinned"] is not None and values["study"] is None else 200)

    @routes.get("/plot.png")
    async def picture(request: web.Request) -> web.Response:
        study, digest = study_of(request), request.query.get("content", "").partition("-")[0]
        for entry in (*study.entries.values(), *study.superseded):
            if entry.digest == digest:
                plot = procedure.plot(study.study_id, entry)
                if (png := plot.impedance_png if "impedance" in request.query else plot.png) is None:
                    raise web.HTTPNotFound(text="The swallow has no impedance.")
                return web.Response(body=png, content_type="image/png")
        raise web.HTTPNotFound(text="The study has no such swallow.")

    @routes.post("/commands")
    async def command(request: web.Request) -> web.Response:
        # No form on another site can send this type, even from a browser that names no origin.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send the command as application/json.")
        rejected = await asyncio.shield(asyncio.wrap_future(agent.submit(await request.read())))
        if rejected is None:
            return web.Response(status=204)
        return web.json_response(text=rejected.model_dump_json(exclude_none=True), status=422)

    @routes.get("/studies")
    async def studies(request: web.Request) -> web.Response:
        containing = request.query.get("id", "").strip()
        try:
            wanted = int(request.query.get("page", 1))
        except ValueError:
            raise web.HTTPBadRequest(text="page must be a whole number.") from None
        total = agent.archive.count(containing)
        pages = max(math.ceil(total / STUDIES_A_PAGE), 1)
        page = min(max(wanted, 1), pages)
        found = agent.archive.page(STUDIES_A_PAGE, (page - 1) * STUDIES_A_PAGE, containing)
        # Each goes by the criteria that it was read under, which need not be today's.
        listed = [StudyView(study) for study in found]
        values = {"containing": containing, "total": total, "page": page, "pages": pages, "studies": listed}
        return html(render("studies.html", **values, station=agent.station, uncovered=uncovered))

    @routes.get("/report")
    async def report(request: web.Request) -> web.Response:
        study, download = study_of(request), "download" in request.query
        page = bytearray()
        for piece in report_pieces(study, partial(procedure.plot, study.study_id), served=not download):
            page += piece.encode()
            await asyncio.sleep(0)  # The live screens must not wait for two hundred plots.
        response = web.Response(body=page, content_type="text/html", charset="utf-8")
        if download:
            response.headers["Content-Disposition"] = f'attachment; filename="{file_name(study.study_id)}"'
        return response

    @routes.get("/healthz")
    async def health(request: web.Request) -> web.Response:
        return web.json_response(agent.health(), status=200 if agent.healthy else 503)

    @routes.get("/metrics")
    async def metrics(request: web.Request) -> web.Response:
        content_type = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=agent.metrics(), headers={"Content-Type": content_type})

    @routes.get("/static/shared.css")
    async def shared_styles(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STYLES / "shared.css")

    routes.get("/live")(feed.serve)
    routes.static("/static", STATIC)
    app = web.Application(client_max_size=_LARGEST_REQUEST_BYTES)
    guard(app, access)
    app.middlewares.append(_plain_errors)
    app.add_routes(routes)
    app.on_shutdown.append(feed.close)
    return app
