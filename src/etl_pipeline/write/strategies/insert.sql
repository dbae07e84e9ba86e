{# A staged row is masked already, and its clear form is gone. Its `sealed` is empty, since null would say
   that it was stored before the mask. #}
{% macro reject(places, reason) %}
{% set columns = this.plan.key | names ~ ", _source_file, _source_line, _extracted_at, _row_hash, _raw" %}
insert into _staged_rejects ({{ columns }}, _reasons, _cause, _condemned, _sealed)
select {{ columns }}, {{ bind("[" ~ reason.model_dump_json() ~ "]") }}, {{ bind(reason.code ~ " in " ~ reason.column) }}, 1 = 1,
       {{ "''" if this.plan.source.masks else "null" }}
from {{ this.stage.name | name }} where {{ db.row_id }} in ({{ sql(places) }})
{% endmacro %}
