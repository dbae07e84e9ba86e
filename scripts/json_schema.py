"""Print the JSON Schema of a pipeline file, which is kept in docs/pipeline.schema.json."""

import json

from etl_pipeline import Pipeline

if __name__ == "__main__":
    schema = Pipeline.model_json_schema()
    # `defaults` takes any setting of a source, and may give the one that is required.
    del schema["$defs"]["Source"]["required"], schema["$defs"]["Defaults"]
    schema["properties"]["defaults"] |= {"$ref": "#/$defs/Source", "default": {}}
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2))
