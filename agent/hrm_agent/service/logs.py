"""Logs: JSON lines for a journal, text for a terminal. They hold ids and codes, never a finding."""

import logging
import sys

import structlog


def configure(log_format: str = "auto", level: int = logging.INFO) -> None:
    terminal = sys.stderr.isatty()
    renderer: structlog.typing.Processor = structlog.processors.JSONRenderer()
    if log_format == "text" or (log_format == "auto" and terminal):
        renderer = structlog.dev.ConsoleRenderer(
            colors=terminal, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
        )
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    # Going through `logging` takes in the libraries' lines, and survives a log file on a full disk.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=stamps))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
