{# PostgreSQL alone has such types. A text fits if the type's size takes nothing from it, and any other value if
   it comes back as it was. #}
{% macro fits(value) %}
{% set own, cast = db.sql_type(this.column.type), "cast(" ~ value ~ " as " ~ this.sql_type ~ ")" %}
{% if this.sql_type == "money" and this.column.type.is_number %}cast({{ cast }} as numeric) = {{ value }}
{% elif this.column.type.kind != "text" %}cast(cast({{ cast }} as text) as {{ own }}) = {{ value }}
{% elif this.sql_type == "date" %}{{ cast }} = cast({{ value }} as timestamp)
{% elif "(" in this.sql_type %}cast({{ cast }} as {{ this.unsized }}) = cast({{ value }} as {{ this.unsized }})
{% else %}cast({{ cast }} as text) is not null{% endif %}
{# Words such as "today" would give another value on each day. #}
{% if this.column.type.kind == "text" and this.sql_type.startswith(("date", "time")) %}and {{ value }} !~* 'now|today|tomorrow|yesterday'{% endif %}
{% endmacro %}

{% macro changed() %}select position from _asked where not ({{ fits("value") }}){% endmacro %}

{% macro create_function() %}
create function pg_temp.fits(value {{ db.sql_type(this.column.type) }}) returns boolean language plpgsql as $fits$
begin
    return {{ fits("value") }};
exception when data_exception or integrity_constraint_violation or syntax_error then
    return false;
end $fits$
{% endmacro %}

{% macro refused() %}select position from _asked where not pg_temp.fits(value){% endmacro %}
