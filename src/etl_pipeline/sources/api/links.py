"""The `Link` header, by RFC 8288.

requests splits it at every semicolon and matches `rel` whole, so it misses links. httplink refuses headers
that the RFC allows, such as those with a parameter that has no value.
"""

from __future__ import annotations

import re

_PARAMETER = r';\s*+([^\s=;,]*+)\s*+(?:=\s*+("(?:[^"\\]|\\.)*+"|[^;,]*+))?\s*+'
# Some servers leave the angle brackets out.
_LINK = rf"(?:<(?P<target>[^>]*+)>|(?P<bare>[^\s<;,][^\s;]*+))\s*+(?P<parameters>(?:{_PARAMETER})*+)"


def next_link(header: str) -> str | None:
    for link in re.finditer(_LINK, header):
        # Reversed, so that the first of two parameters with the same name wins.
        found = reversed(re.findall(_PARAMETER, link["parameters"]))
        parameters = {name.lower(): value.strip("\"' ") for name, value in found}
        # With an anchor, the link starts from another resource.
        if "next" in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            return (link["target"] or link["bare"] or "").strip() or None
    return None
