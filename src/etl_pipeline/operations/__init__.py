"""What people do besides a run: work the quarantine, undo, adopt, verify, preview, erase, check, draft."""
