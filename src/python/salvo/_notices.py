"""Sends the engine's notices to the logger "salvo"."""

import logging

# What a run that goes as planned says. Anything else is shown even if logging is not set up.
_ROUTINE = ("Using backend", "Not using a GPU", "Taking lc0's backend")


def log(notice: str) -> None:
    level = logging.INFO if notice.startswith(_ROUTINE) else logging.WARNING
    logging.getLogger("salvo").log(level, "%s", notice)
