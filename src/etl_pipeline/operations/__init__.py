"""What people do besides a run: fix, replay and dismiss rejects, undo, check, draft and ask for status."""
