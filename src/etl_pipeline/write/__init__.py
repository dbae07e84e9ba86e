"""The write path: decide once what a batch does to its table, and let everything else read the decision.

`planner` makes a `WritePlan`. The rows wait in a `Stage`, where the mode's strategy sorts them into a
`ChangeSet` by their `VersionOrder`. `Writer` applies that, and keeps what undo needs.
"""
