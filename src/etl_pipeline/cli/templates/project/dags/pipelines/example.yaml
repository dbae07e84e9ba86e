# Each source here is a DAG. Delete this file when you have your own.
pipeline: {name: Example}

# With no target, the tables are in var/warehouse.db. For PostgreSQL:
# target: {conn_id: warehouse}

sources:
  readings:
    type: csv
    path: include/sample_data/readings.csv
    schedule: "0 2 * * *"
    table: readings
    key: [reading_id]
    columns:
      station: {type: text, required: true}
      taken_at: timestamp
      celsius: decimal(4,1)
    suite: readings  # great_expectations/expectations/readings.json

transforms:
  - {name: stations, file: stations.sql}  # include/sql/stations.sql
