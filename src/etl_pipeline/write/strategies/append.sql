{% from "write/strategies/base.sql" import adopted_hashes, known, stage, table with context %}
{% set plan = this.plan %}
{% set cursor = (plan.source.cursor or "") | name %}

{% macro is_in_range() %}
t.{{ cursor }} between (select min({{ cursor }}) from {{ stage() }}) and (select max({{ cursor }}) from {{ stage() }})
{% endmacro %}

{# The stored rows that a staged one may equal. Equal hashes have equal keys and cursors, which have an index. #}
{% macro candidates() %}
{% set rows %}select _row_hash, _pipeline_run_id, _extracted_at from {{ table() }} t{% endset %}
{% if not plan.meets_rows %}{{ rows }} where 1 = 0
{% elif plan.key %}{{ rows }} where ({{ plan.key | names }}) in (select {{ plan.key | names }} from {{ stage() }})
{% else %}{{ rows }} where {{ is_in_range() }} union all {{ rows }} where t.{{ cursor }} is null
{% endif %}
{% endmacro %}

{% macro known_rows() %}
{% set stored %}
select _row_hash as hash from ({{ candidates() }}) t {% if plan.known_after %}where _extracted_at > {{ bind(plan.known_after) }}{% endif %}
{% if plan.schema.is_adopted and plan.meets_rows and not plan.known_after %}
{% set key = plan.key | names %}
union all {{ adopted_hashes("(" ~ key ~ ") in (select " ~ key ~ " from " ~ stage() ~ ")" if key else "(" ~ is_in_range() ~ " or t." ~ cursor ~ " is null)") }}
{% endif %}
{% endset %}
{{ known(this.stage.name, stored, true) }}
{% endmacro %}

{% macro runs_in_range() %}
select distinct _pipeline_run_id from ({{ candidates() }}) t where _row_hash in (select _row_hash from {{ stage() }})
{% endmacro %}

{% macro any_filled_in(added, columns) %}
select exists (
    select 1 from {{ stage() }} s join {{ table() }} t on t.{{ cursor }} = s.{{ cursor }}
    where ({% for column in added %}s.{{ column | name }} is not null{{ " or " if not loop.last }}{% else %}1 = 1{% endfor %})
    {% for column in columns | reject("in", added) | map("name") %}
      and (t.{{ column }} = s.{{ column }} or t.{{ column }} is null and s.{{ column }} is null)
    {% endfor %}
)
{% endmacro %}

{# A cursor at which a row that was read in another way has not come again, while an unknown one has. #}
{% macro any_read_otherwise(absent) %}
select exists (
    select {{ cursor }} from (
        select t.{{ cursor }}, t._row_hash from {{ table() }} t left join _staged_rejects k on k._row_hash = t._row_hash
        where {{ is_in_range() }} and k._row_hash is null and (
            {% for column in absent %}t.{{ column | name }} is not null or {% endfor %}
            exists (
                select 1 from pipeline_runs r where r.run_id = t._pipeline_run_id and r.run_type <> 'replay'
                  and r.config_hash <> (select config_hash from pipeline_runs where run_id = {{ bind(plan.run_id) }})
            )
        )
        except select {{ cursor }}, _row_hash from {{ stage() }}
    ) gone
    intersect select {{ cursor }} from (
        select {{ cursor }}, _row_hash from {{ stage() }}
        except select {{ cursor }}, _row_hash from {{ table() }} t where {{ is_in_range() }}
    ) fresh
)
{% endmacro %}
