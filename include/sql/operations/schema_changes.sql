-- Each change to a table's shape, the latest first.
select applied_at, table_name, version, change, run_id
from schema_versions
order by applied_at desc;
