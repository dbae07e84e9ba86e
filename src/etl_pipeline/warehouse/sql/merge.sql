{# `s` is a staged row and `t` the table's live row with the same key. #}
{% from "ledger.sql" import of_source with context %}
{% from "table.sql" import live with context %}

{% macro is_live() %}{{ live("t", the.columns) }}{% endmacro %}

{% macro same_key() %}
{%- for column in the.key %}t.{{ column | name }} = s.{{ column | name }} and {% endfor %}{{ is_live() -}}
{% endmacro %}

{# Whether the table's copy is the newer one. A row with no version is older than any that has one. #}
{% macro is_stale() %}
case
    {% for column in the.versions | map("name") %}
    {% if loop.first and the.horizon %}
    when t.{{ column }} > cast({{ bind(the.horizon) }} as {{ db.types["timestamp"] }}) then s._extracted_at < t._extracted_at
    {% endif %}
    when s.{{ column }} is null and t.{{ column }} is not null then true
    when s.{{ column }} is not null and t.{{ column }} is null then false
    when s.{{ column }} <> t.{{ column }} then s.{{ column }} {{ ">" if loop.first and the.keeps_least else "<" }} t.{{ column }}
    {% endfor %}
    when {{ "true" if the.is_outdated else "s._extracted_at < t._extracted_at" }} then true
    else s._extracted_at = t._extracted_at and s._source_line < t._source_line
end
{% endmacro %}

{# The rows of `staged` that are there already: the nth copy of a hash in a file is known if `stored`, a
   query of hashes, has n of them, or if an earlier file of the batch has. #}
{% macro known(staged, stored) %}
select place from (
    select place, _row_hash, copy, row_number() over (partition by _row_hash, copy order by _extracted_at) as again
    from (
        select {{ db.row_id }} as place, _row_hash, _extracted_at,
               row_number() over (partition by _row_hash, _extracted_at order by _source_line) as copy
        from {{ staged | name }}
    ) numbered
) n
left join (select hash, count(*) as copies from ({{ stored }}) hashes group by hash) k on k.hash = n._row_hash
where again > 1 or copy <= copies
{% endmacro %}

{# The rejects that a person has edited and loaded. Each keeps the hash that it was delivered with. #}
{% macro fixes() -%}
select file, line, delivered_at, row_hash from pipeline_rejects where {{ of_source() }} and status = 'resolved' and is_edited
{%- endmacro %}

{# The table's rows that came of them, or of those among them that a staging table has again. #}
{% macro is_fixed(again_in=none) %}
(_source_file, _source_line, _extracted_at) in (
    select file, line, delivered_at from ({{ fixes() }}) f
    {% if again_in %}where row_hash in (select _row_hash from {{ again_in | name }}){% endif %}
)
{% endmacro %}

{% macro count_fixed() %}
select count(*) from {{ the.table | name }} where {{ is_fixed() }}
{% endmacro %}

{% macro is_in_window() %}
{% set cursor = the.cursor | name %}
t.{{ cursor }} between (select min({{ cursor }}) from {{ the.stage | name }}) and (select max({{ cursor }}) from {{ the.stage | name }})
{% endmacro %}

{# Equal hashes have equal keys and cursors, so those only narrow the search. #}
{% macro stored_hashes() %}
{% set table %}
{% if the.since %}(select * from {{ the.table | name }} where _extracted_at > {{ bind(the.since) }}){% else %}{{ the.table | name }}{% endif %}
{% endset %}
select t._row_hash as hash from {{ table }} t
{% if not the.has_rows %}where false
{% elif the.key %}where exists (select 1 from {{ the.stage | name }} s where {{ same_key() }})
{% else %}
{% set cursor = the.cursor | name %}
where {{ is_in_window() }}
union all
select _row_hash from {{ table }} t where {{ cursor }} is null
union all
select f.row_hash from {{ table }} t join ({{ fixes() }}) f
    on f.file = t._source_file and f.line = t._source_line and f.delivered_at = t._extracted_at
where {{ is_in_window() }} and f.row_hash <> t._row_hash
{% endif %}
{% endmacro %}

{% macro any_filled_in() %}
select 1 from {{ the.stage | name }} s join {{ the.table | name }} t on t.{{ the.cursor | name }} = s.{{ the.cursor | name }}
where ({% for column in the.added %}s.{{ column | name }} is not null{{ " or " if not loop.last }}{% else %}true{% endfor %})
{% for column in the.older | map("name") %}
  and (t.{{ column }} = s.{{ column }} or t.{{ column }} is null and s.{{ column }} is null)
{% endfor %}
limit 1
{% endmacro %}

{# A cursor at which a row that was read in another way has not come again, while an unknown one has. #}
{% macro any_read_otherwise() %}
{% set cursor, stage, table = the.cursor | name, the.stage | name, the.table | name %}
select {{ cursor }} from (
    select t.{{ cursor }}, t._row_hash from {{ table }} t left join {{ the.rejects | name }} k on k._row_hash = t._row_hash
    where {{ is_in_window() }} and k._row_hash is null and (
        {% for column in the.absent %}t.{{ column | name }} is not null or {% endfor %}
        t._pipeline_run_id in (
            select run_id from pipeline_runs where {{ of_source() }} and run_type <> 'replay'
              and config_hash <> (select config_hash from pipeline_runs where run_id = {{ bind(the.run_id) }})
        )
    )
    except select {{ cursor }}, _row_hash from {{ stage }}
) gone
intersect
select {{ cursor }} from (
    select {{ cursor }}, _row_hash from {{ stage }}
    except select {{ cursor }}, _row_hash from {{ table }} t where {{ is_in_window() }}
) fresh
limit 1
{% endmacro %}

{% macro drop_known() %}
delete from {{ the.stage | name }} where {{ db.row_id }} in ({{ known(the.stage, stored_hashes()) }})
{% endmacro %}

{# The staged rows that lose to another copy of their key in the same batch. #}
{% macro repeats() %}
select place from (
    select {{ db.row_id }} as place, row_number() over (
        partition by {{ the.key | names }}
        order by
        {% if the.first_wins %}_extracted_at, _source_line
        {% else %}{% for column in the.versions %}{{ column | name }} {{ "asc" if loop.first and the.keeps_least else "desc" }} nulls last, {% endfor %}_extracted_at desc, _source_line desc
        {% endif %}
    ) as copy
    from {{ the.stage | name }}
) numbered
where copy > 1
{% endmacro %}

{% macro losers() %}
{% if the.against == "batch" %}{{ db.row_id }} in ({{ repeats() }})
{% else %}exists (select 1 from {{ the.table | name }} t where {{ same_key() }})
{% endif %}
{% endmacro %}

{% macro drop_losers() %}
delete from {{ the.stage | name }} as s where {{ losers() }}
{% endmacro %}

{% macro reject_losers() %}
insert into {{ the.rejects | name }} ({{ the.key | names }}, _source_file, _source_line, _extracted_at, _row_hash, _raw, _reasons, _cause, _condemned)
select {{ the.key | names }}, _source_file, _source_line, _extracted_at, _row_hash, _raw, {{ bind(the.reasons) }}, {{ bind(the.cause) }}, true
from {{ the.stage | name }} as s where {{ losers() }}
{% endmacro %}

{% macro insert() %}
insert into {{ the.table | name }} ({{ the.columns | names }})
select {{ the.columns | names }} from {{ the.stage | name }}
{% endmacro %}

{# The join that sorts the rows. It notes where each staged row is, what it is to the stored row of its
   key, and the run which wrote that. #}
{% macro compare() %}
create temporary table _compared as
select s.{{ db.row_id }} as place, t._pipeline_run_id as run, case
    when s._row_hash <> t._row_hash and {{ is_stale() }} then 'superseded'
    {% if the.has_deletes %}when s._is_delete then 'delete'{% endif %}
    when t.{{ the.key[0] | name }} is null then 'new'
    when s._row_hash = t._row_hash then 'unchanged'
    else 'changed'
end as kind
from {{ the.stage | name }} s left join {{ the.table | name }} t on {{ same_key() }}
{% endmacro %}

{% macro count_compared() %}
select run, kind, count(*) from _compared group by 1, 2
{% endmacro %}

{% macro is_of_kind(kind) -%}
s.{{ db.row_id }} {{ db.among.format("select place from _compared where kind = " ~ kind | literal) }}
{%- endmacro %}

{% macro drop_compared() %}
delete from {{ the.stage | name }} as s where {{ is_of_kind(the.kind) }}
{% endmacro %}

{% macro runs_met() %}
select distinct t._pipeline_run_id from {{ the.stage | name }} s join {{ the.table | name }} t on {{ same_key() }}
{% endmacro %}

{% macro drop_stale() %}
delete from {{ the.stage | name }} as s
where exists (
    select 1 from {{ the.table | name }} t where {{ same_key() }} and s._row_hash <> t._row_hash and {{ is_stale() }}
)
{% endmacro %}

{% macro count_erased() %}
select count(*) from {{ the.stage | name }} s join {{ the.table | name }} t on {{ same_key() }}
where s._source_file = {{ bind(the.file) }}
  and ({% for column in the.absent %}t.{{ column | name }} is not null{{ " or " if not loop.last }}{% endfor %})
{% endmacro %}

{% macro write() %}
{% set columns = the.columns | names %}
insert into {{ the.table | name }} ({{ columns }})
select {{ columns }} from {{ the.stage | name }} s where {{ is_of_kind(the.kind) }}
{% if the.overwrites %}
on conflict ({{ the.key | names }}) do update set
    {% for column in the.columns if column not in the.key %}
    {{ column | name }} = excluded.{{ column | name }}{{ "," if not loop.last }}
    {% endfor %}
{% endif %}
{% endmacro %}

{# A version never ends before it began. #}
{% macro closing(moment) -%}
_is_current = false, _valid_to = case when {{ moment }} < t._valid_from then t._valid_from else {{ moment }} end
{%- endmacro %}

{% macro close_changed() %}
update {{ the.table | name }} as t set {{ closing("s._valid_from") }}, _pipeline_run_id = s._pipeline_run_id
from {{ the.stage | name }} s where {{ same_key() }} and {{ is_of_kind("changed") }}
{% endmacro %}

{# Credits unchanged rows to this delivery, so that an earlier one that loads after it cannot win. #}
{% macro reconfirm() %}
update {{ the.table | name }} as t
set _source_file = s._source_file, _source_line = s._source_line,
    _extracted_at = s._extracted_at, _pipeline_run_id = s._pipeline_run_id
    {% if "_source_date" in the.columns %}, _source_date = s._source_date{% endif %}
from {{ the.stage | name }} s
where {{ is_reconfirmed() }}
{% endmacro %}

{% macro is_reconfirmed() %}
{{ same_key() }} and t._row_hash = s._row_hash and t._extracted_at <> s._extracted_at and not {{ is_stale() }}
{% endmacro %}

{# As text, a million at a time, so that they need not be fetched as rows. #}
{% macro accepted_lines() %}
select s._source_file, {{ db.joined }}(cast(s._source_line as text), ',') from {{ the.stage | name }} s
where true
{% if the.is_upsert %}
and not exists (select 1 from {{ the.table | name }} t where {{ same_key() }} and t._row_hash = s._row_hash)
{% endif %}
{% if the.tombstones %}
and not exists (
    select 1 from {{ the.tombstones | name }} t
    where {% for column in the.key | map("name") %}t.{{ column }} = s.{{ column }} and {% endfor %}t._row_hash = s._row_hash
)
{% endif %}
group by s._source_file, s._source_line / 1000000
{% endmacro %}

{% macro of_file() %}{% if the.file %}where _source_file = {{ bind(the.file) }}{% endif %}{% endmacro %}

{% macro any_row() %}
select 1 from {{ the.table | name }} {{ of_file() }} limit 1
{% endmacro %}

{% macro withdraw() %}
delete from {{ the.table | name }} {{ of_file() }}
{% endmacro %}
