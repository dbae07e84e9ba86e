"""Great Expectations as the judge of rows. Importing a module of this package takes seconds."""

import os

os.environ["GX_ANALYTICS_ENABLED"] = "false"
