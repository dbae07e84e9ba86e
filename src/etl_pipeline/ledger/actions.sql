{% macro claim(action_id) %}
insert into _pipeline_actions (action_id, started_at) values ({{ bind(action_id) }}, {{ bind(this.now) }}) on conflict do nothing
{% endmacro %}

{% macro find(action_id) %}select action_id, outcome from _pipeline_actions where action_id = {{ bind(action_id) }}{% endmacro %}

{% macro finish(action_id, outcome) %}update _pipeline_actions set outcome = {{ bind(outcome) }} where action_id = {{ bind(action_id) }}{% endmacro %}

{% macro release(action_id) %}delete from _pipeline_actions where action_id = {{ bind(action_id) }}{% endmacro %}

{% macro expire(before) %}delete from _pipeline_actions where started_at < {{ bind(before) }}{% endmacro %}
