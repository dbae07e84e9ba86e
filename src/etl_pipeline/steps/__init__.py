"""The flow of a run, and the only code that knows its order.

    plan -> extract -> validate -> load -> publish -> report -> monitor

Each step is the module or the package of its name. Start at `direct`, which chains them in one process.
`spooled` runs each by itself, with a work area between them. Every step is given a `job`.

Beside the flow: `build` makes the transforms, `replay` sends rejects through it again, and `health` says how
each source is doing.
"""
