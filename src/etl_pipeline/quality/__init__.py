"""Validation with Great Expectations. Importing that takes seconds, so this module shortens the import."""

import gc
import importlib.util
import logging
import os
import sys

os.environ["GX_ANALYTICS_ENABLED"] = "false"
# Its INFO messages would fill a task's log.
logging.getLogger("great_expectations._docs_decorators").setLevel(logging.WARNING)

# Only the rule about KL divergence uses SciPy's statistics, which are a quarter of the import.
if "scipy.stats" not in sys.modules and (_spec := importlib.util.find_spec("scipy.stats")) and _spec.loader:
    _spec.loader = importlib.util.LazyLoader(_spec.loader)
    sys.modules["scipy.stats"] = vars(sys.modules["scipy"])["stats"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["scipy.stats"])

# The import makes a million objects that never die, and searching them for garbage would add a third to it.
_was_collecting = gc.isenabled()
gc.disable()
try:
    import great_expectations  # noqa: F401
finally:
    gc.freeze()
    if _was_collecting:
        gc.enable()
