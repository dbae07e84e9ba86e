{% from "ledger/records.sql" import is_own, of_source with context %}

{% macro rejects(past, only_unsealed) %}
select id, raw, fields, sealed, row_hash, cast(reasons as text) as reasons, cast(history as text) as history
from pipeline_rejects r where {{ is_own("r") }} and id > {{ bind(past) }} {{ "and sealed is null" if only_unsealed }}
order by id limit 10000
{% endmacro %}

{# A reject with no key is filed under its hash. #}
{% macro overwrite(drops_key, drops_parent) %}
update pipeline_rejects as r
set raw = m.raw, fields = m.fields, sealed = m.sealed, row_hash = m.row_hash,
    reasons = cast(m.reasons as {{ db.types["json"] }}), history = cast(m.history as {{ db.types["json"] }}),
    row_key = case when r.row_key = r.row_hash {{ "or r.row_key is not null" if drops_key }} then m.row_hash else r.row_key end
    {{ ", key_digest = null" if drops_key }} {{ ", missing_parent = null" if drops_parent }}
from _masked m where r.id = m.id
{% endmacro %}

{% macro drop_undo_data() %}
delete from _undo_pipeline_rejects where id in (select id from pipeline_rejects where {{ of_source() }})
{% endmacro %}

{% macro hide_errors(table, columns) %}
update {{ table | name }} set error = 'The error is hidden, since it may quote a column that is now masked.'
where {{ of_source() }} and error like '%"%' and (
    {% for column in columns %}replace(error, {{ bind(column) }}, '') <> error {{ "or" if not loop.last }} {% endfor %}
)
{% endmacro %}
