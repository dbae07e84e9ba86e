{# `side` is 1 in the table and -1 in its copy, so equal rows cancel out. #}
{% macro differences() %}
select "identity", case when min(surplus) > 0 then 'missing' when max(surplus) < 0 then 'extra' else 'different' end as kind,
    {{ "1" if this.has_key else "sum(abs(surplus))" }} as copies, min(file) as file, min(line) as line
from (
    select "identity", sum(side) as surplus, min(file) as file, min(line) as line from _digests group by "identity", digest having sum(side) <> 0
) unpaired group by "identity"
{% endmacro %}

{% macro count() %}select kind, sum(copies) from _differences group by kind{% endmacro %}

{% macro first(kind, most) %}select "identity", file, line from _differences where kind = {{ bind(kind) }} order by 1 limit {{ most | int }}{% endmacro %}
