{% macro find_variables() %}
show global variables where variable_name in (
    'version', 'server_id', 'server_uuid', 'log_bin', 'log_bin_basename', 'binlog_format', 'binlog_transaction_compression', 'log_bin_compress'
)
{% endmacro %}

{% macro account() %}select current_user(){% endmacro %}

{% macro schema() %}select database(){% endmacro %}

{% macro log_status(name) %}show {{ name }} status{% endmacro %}

{% macro files() %}show binary logs{% endmacro %}

{% macro count_transactions() %}select count(*) from information_schema.innodb_trx{% endmacro %}

{% macro committing() %}
select id from information_schema.processlist where state = 'waiting for handler commit' or state like 'Waiting for semi-sync ACK%'
{% endmacro %}

{% macro start_snapshot() %}start transaction with consistent snapshot, read only{% endmacro %}

{% macro snapshot_position() %}show status like 'binlog_snapshot%'{% endmacro %}

{% macro find_columns() %}
select table_name as table_name, column_name as name, data_type as data_type, column_type as column_type,
    character_set_name as charset, column_key = 'PRI' as is_key
from information_schema.columns where table_schema = database() order by ordinal_position
{% endmacro %}

{# A login with only SELECT may not see a constraint's rules. It then has to be taken to cascade. #}
{% macro cascaded() %}
select k.table_name from information_schema.key_column_usage k
left join information_schema.referential_constraints r on r.constraint_schema = database() and r.constraint_name = k.constraint_name and r.table_name = k.table_name
where k.table_schema = database() and k.referenced_table_name is not null
  and (r.delete_rule is null or r.delete_rule not in ('RESTRICT', 'NO ACTION') or r.update_rule not in ('RESTRICT', 'NO ACTION'))
{% endmacro %}
