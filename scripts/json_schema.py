"""Print the JSON Schema of a pipeline file, which is kept in docs/pipeline.schema.json."""

import json

from etl_pipeline import Pipeline

if __name__ == "__main__":
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | Pipeline.model_json_schema(), indent=2))
