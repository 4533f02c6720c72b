"""Conversion factors, and units of flow and of level as services and people spell them."""

import re

from hydro_assets.errors import HydroError

_M_PER_FT = 0.3048
M3_PER_FT3 = _M_PER_FT**3
KM2_PER_SQUARE_MILE = (5280 * _M_PER_FT / 1000) ** 2
_M_IN = {
    **dict.fromkeys(("m", "metres", "meters"), 1.0),
    **dict.fromkeys(("ft", "feet"), _M_PER_FT),
    "cm": 0.01,
}
_M3_PER_S_IN = {
    **dict.fromkeys(("m3s", "m3s1", "cms", "cumec", "cumecs"), 1.0),
    **dict.fromkeys(("ft3s", "ft3s1", "cfs"), M3_PER_FT3),
    "kcfs": 1000 * M3_PER_FT3,
}


def _key(unit: str) -> str:
    return re.sub(r"[\W_]", "", unit.replace("³", "3")).lower()


def m3_per_s_in(unit: str) -> float | None:
    """None if it is no unit of flow."""
    return _M3_PER_S_IN.get(_key(unit))


def unit_factor(published: str, wanted: str) -> float:
    """From a service's unit to a site's."""
    sizes, choices = (
        (_M_IN, "ft or m") if _key(published) in _M_IN else (_M3_PER_S_IN, "m3/s or cfs")
    )
    if _key(wanted) not in sizes:
        raise HydroError(
            f"A feed in {published} must be put in the target's unit, which is "
            f"{repr(wanted) if wanted else 'not given'}. Set --unit (`unit`) to {choices}."
        )
    return sizes[_key(published)] / sizes[_key(wanted)]
