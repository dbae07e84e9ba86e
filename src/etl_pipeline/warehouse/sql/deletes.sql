{% from "merge.sql" import is_fixed, is_live, same_key, closing with context %}

{# Ends the table's rows, `t`, in the way that the source asks for. #}
{% macro end(moment) %}
update {{ the.table | name }} as t
set {{ closing(moment) if "_is_current" in the.columns else "_deleted_at = " ~ moment }},
    _pipeline_run_id = {{ bind(the.run_id) }}
{% endmacro %}

{% macro end_marked() %}
{% if the.is_hard %}
delete from {{ the.table | name }}
where ({{ the.key | names }}) in (select {{ the.key | names }} from {{ the.stage | name }} where _is_delete)
{% else %}
{{ end("s._valid_from" if "_is_current" in the.columns else "s._deleted_at") }}
from {{ the.stage | name }} s where s._is_delete and {{ same_key() }}
{% endif %}
{% endmacro %}

{# A key whose row was rejected is in the snapshot all the same, and so is the key that a fix gave it. #}
{% macro is_absent() %}
{{ is_live() }} and ({{ the.key | names }}) in (
    select {{ the.key | names }} from {{ the.table | name }} t where {{ is_live() }}
    except select {{ the.key | names }} from {{ the.table | name }} where {{ is_fixed(again_in=the.rejects) }}
    except select {{ the.key | names }} from {{ the.stage | name }}
    except select {{ the.key | names }} from {{ the.rejects | name }}
)
{% endmacro %}

{% macro end_absent() %}
{% if the.is_hard %}delete from {{ the.table | name }} as t
{% else %}{{ end("cast(" ~ bind(the.moment) ~ " as " ~ db.types["timestamp"] ~ ")") }}
{% endif %}
where {{ is_absent() }}
{% endmacro %}

{% macro absent_keys() %}
select {% for column in the.key %}cast({{ column | name }} as text){{ ", " if not loop.last }}{% endfor %}
from {{ the.table | name }} t where {{ is_absent() }}
{% endmacro %}

{% macro count_keyless_rejects() %}
select count(*) from {{ the.rejects | name }}
where {% for column in the.key %}{{ column | name }} is null{{ " or " if not loop.last }}{% endfor %}
{% endmacro %}

{% macro count_live() %}
select count(*) from {{ the.table | name }} t where {{ is_live() }}
{% endmacro %}

{% macro unstage() %}
delete from {{ the.stage | name }} where _is_delete
{% endmacro %}

{# In the rest, the table is that of the tombstones. #}

{% macro count_known() %}
select count(*) from {{ the.stage | name }} s join {{ the.table | name }} t on {{ same_key() }}
where s._is_delete and s._row_hash = t._row_hash
{% endmacro %}

{% macro lift_tombstones() %}
delete from {{ the.table | name }} where ({{ the.key | names }}) in (select {{ the.key | names }} from {{ the.stage | name }})
{% endmacro %}

{% macro set_tombstones() %}
insert into {{ the.table | name }} ({{ the.columns | names }})
select {{ the.columns | names }} from {{ the.stage | name }} where _is_delete
{% endmacro %}
