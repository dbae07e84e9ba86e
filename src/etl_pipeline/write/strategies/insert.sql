{% macro reject(places, reason) %}
{% set columns = this.plan.key | names ~ ", _source_file, _source_line, _extracted_at, _row_hash, _raw" %}
insert into _staged_rejects ({{ columns }}, _reasons, _cause, _condemned)
select {{ columns }}, {{ bind("[" ~ reason.model_dump_json() ~ "]") }}, {{ bind(reason.code ~ " in " ~ reason.column) }}, 1 = 1
from {{ this.stage.name | name }} where {{ db.row_id }} in ({{ sql(places) }})
{% endmacro %}
