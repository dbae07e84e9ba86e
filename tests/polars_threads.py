"""A pytest plugin. On frames as small as the tests', Polars is a quarter quicker with one thread.

It reads the setting when it is imported. The processes that the tests start have all threads, as a user's do.
"""

import importlib
import os
from unittest.mock import patch

with patch.dict(os.environ, POLARS_MAX_THREADS=os.environ.get("POLARS_MAX_THREADS", "1")):
    importlib.import_module("polars")
