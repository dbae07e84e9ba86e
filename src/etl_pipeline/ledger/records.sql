{% macro of_source() %}pipeline = {{ bind(this.pipeline) }} and source = {{ bind(this.source) }}{% endmacro %}

{# The same test, for a look-up by another index. `|| ''` keeps the planner off the index of sources, which it
   would prefer, since with no statistics it takes a source to have one row. #}
{% macro is_own(alias) -%}
{{ alias }}.pipeline || '' = {{ bind(this.pipeline) }} and {{ alias }}.source || '' = {{ bind(this.source) }}
{%- endmacro %}
