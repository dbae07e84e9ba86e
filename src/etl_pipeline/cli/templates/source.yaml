  # Drafted from {{ "{:,}".format(draft.rows) }} row{{ "s" if draft.rows != 1 }}. The types, the key and the suite are guesses: read them over.
  {{ name | yaml }}:
{% for key, value in settings.items() %}
    {{ key }}: {{ value | yaml }}{{ "  # Or a glob, such as in/*" ~ (".csv" if settings.type == "csv" else "") ~ ", for a file a day." if key == "path" }}
{% endfor %}
{% if draft.header.warnings %}
{% for key, value in {"sheet": draft.header.sheet, "header_row": draft.header.line}.items() if value and key not in settings %}
    {{ key }}: {{ value | yaml }}  # The likeliest of several.
{% endfor %}
{% endif %}
    # schedule: "0 2 * * *"
{% if draft.keys %}
    key: [{{ draft.keys[0] | yaml }}]  # Unique in the sample{{ ", like " ~ draft.keys[1:] | join(" and ") if draft.keys[1:] }}.
    mode: upsert  # A key that comes again updates its row.
{% else %}
    mode: replace  # No key was found, so each load swaps the table. To add each file's rows: append.
{% endif %}
    suite: {{ name | yaml }}  # Its rules only warn. Make one critical to quarantine the rows that break it.
    columns:
{% for column in draft.columns %}
{% set header = draft.header.names[loop.index0] %}
{% set extras = dict(column.settings, **({"from": header} if header and header | fold != column.name | fold else {})) %}
{% if header %}
      {{ column.name | yaml }}: {% if extras %}{type: {{ column.type | yaml }}{% for key, value in extras.items() %}, {{ key }}: {{ value | yaml }}{% endfor %}}{% else %}{{ column.type }}{% endif %}{{ "  # " ~ column.note | capitalize ~ "." if column.note }}
{% else %}
      # {{ column.name }} has no header. It loads too, with an inferred type.
{% endif %}
{% endfor %}
