"""Keeping a library from logging URLs, which hold tokens."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def silence_loggers(*names: str) -> Iterator[None]:
    with ExitStack() as restore:
        for logger in map(logging.getLogger, names):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
