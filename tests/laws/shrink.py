"""Making a failing case small. Each try runs the product, so it takes whole steps and rows, greedily."""

from dataclasses import fields, replace

from tests.laws.cases import AddParent, Put, Run

#: The settings that can be switched off in the case of any law.
OPTIONAL = ("lake", "mask", "unique", "max_reject_rate", "hard", "references")


def shrink(case, fails):
    while True:
        before, position = case, 0
        while position < len(candidates := list(_smaller(case))):
            if fails(candidates[position]):
                case = candidates[position]
            else:
                position += 1
        if case == before:
            return case


def _smaller(case):
    steps = case.steps
    for place in reversed(range(len(steps))):
        yield replace(case, steps=steps[:place] + steps[place + 1 :])
    for name, settings in _with_defaults(case.settings, OPTIONAL):
        if name != "references" or not any(isinstance(step, AddParent) for step in steps):
            yield replace(case, settings=settings)
    for place, step in enumerate(steps):
        for simpler in _simpler(step):
            yield replace(case, steps=(*steps[:place], simpler, *steps[place + 1 :]))


def _simpler(step):
    if isinstance(step, Put) and len(step.rows) > 1:
        return [replace(step, rows=step.rows[:at] + step.rows[at + 1 :]) for at in range(len(step.rows))]
    names = ("path", "backfill", "ignore_gates", "lost_commit") if isinstance(step, Run) else ()
    return [simpler for _, simpler in _with_defaults(step, names)]


def _with_defaults(value, names):
    for each in fields(value):
        if each.name in names and getattr(value, each.name) != each.default:
            yield each.name, replace(value, **{each.name: each.default})
