  {{ name | yaml }}:
    type: database
    url: {{ url | yaml }}  # Or conn_id, an Airflow connection.
    # schedule: "0 * * * *"
{% if not url.startswith("sqlite") %}
    changes: compare  # Reads each table whole. With log, check says what the server needs for that.
{% endif %}
    # exclude: ["audit_*"]
    # All of these are copied, and so is any table that is added later:
{% for table in tables %}
    #   {{ table.source }}, {{ "by " ~ table.key | map("yaml") | join(" and ") if table.key else "which has no key, so that each change replaces its copy" }}
{% endfor %}
