{% from "databases/database.sql" import all_as_text, is_live, same with context %}
{% from "write/order.sql" import is_older with context %}

{% macro find(order, shown) %}
select s._reject_id, {{ is_older(order, "s", "t") }}, {{ all_as_text(shown, "t") }}
from _moved s join {{ this.source.table | name }} t on {{ same(this.source.key, "t", "s") }}
where {{ is_live("t", db.columns(this.source.table)) }}
{% endmacro %}
