{% macro latest() %}select max(version) from pipeline_format{% endmacro %}
