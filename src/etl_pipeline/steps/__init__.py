"""The flow of a run, and the only code that knows its order.

    plan -> extract -> validate -> load -> publish -> report

`direct` chains the steps in one process. `spooled` runs each by itself, with a work area between them.
"""
