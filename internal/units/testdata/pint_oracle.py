"""Ask timenet's unit registry: `names` and `sizes` print those files, and FILE holds a JSON list of texts to parse."""

import json
import logging
import sys
from pathlib import Path

from timenet.types.units import ureg


def print_names() -> None:
    print("# Unit and prefix names known to timenet 0.11.0, made by `testdata/pint_oracle.py names`.")
    print("# Kind, long name, other names. An offset unit takes no prefix. The order of prefixes settles ties.")
    for spelling, prefix in ureg._prefixes.items():
        if spelling:
            print("prefix", prefix.name, spelling)
    spellings: dict[str, list[str]] = {}
    for spelling, unit in ureg._units.items():
        spellings.setdefault(unit.name, []).extend([spelling] * (spelling != unit.name))
    for name, others in sorted(spellings.items()):
        print("unit" if ureg._units[name].is_multiplicative else "offset", name, *others)


def print_sizes() -> None:
    print("# What units and prefixes measure, made by `testdata/pint_oracle.py sizes`. Logarithmic units are left out.")
    print("# A prefix has a factor. A unit has a factor, an offset, and the root units with their powers.")
    for name, factor in {prefix.name: prefix.value for prefix in ureg._prefixes.values() if prefix.name}.items():
        print("prefix", name, f"{factor:.15g}")
    for name, unit in sorted({unit.name: unit for unit in ureg._units.values()}.items()):
        if not unit.is_logarithmic:
            factor, roots = ureg._get_root_units(ureg.UnitsContainer({name: 1}), check_nonmult=False)
            powers = [f"{root} {power:g}" for root, power in sorted(roots.items())]
            print("unit", name, f"{factor:.15g}", f"{getattr(unit.converter, 'offset', 0):.15g}", *powers)


def long_forms(texts: list[str]) -> list[str | None]:
    """The long form of each text, or None if either it or its long form does not parse."""
    known = set(ureg._units.maps[-1])
    forms: list[str | None] = []
    for text in texts:
        try:
            form = str(ureg.Unit(text))
            ureg.Unit(form)
            forms.append(form)
        except Exception:
            forms.append(None)
        # Pint remembers prefixed units as it meets them, and would then allow a second prefix.
        for units in ureg._units.maps:
            for name in units.keys() - known:
                del units[name]
    return forms


if __name__ == "__main__":
    logging.disable()
    if sys.argv[1] == "names":
        print_names()
    elif sys.argv[1] == "sizes":
        print_sizes()
    else:
        json.dump(long_forms(json.loads(Path(sys.argv[1]).read_text("utf-8"))), sys.stdout)
