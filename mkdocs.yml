site_name: etl-pipeline
site_description: A few lines of YAML become an Airflow DAG that validates, quarantines and loads every row.
site_dir: var/site
use_directory_urls: false  # So that links work in a folder on disk, as well as on a server.

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site loads nothing from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [manual.css]
extra_javascript: [manual.js]

plugins:
  - search:
      separator: '[\s\-,:.=/()\[\]{}"`]+'  # So that gates.freshness is found by either word.

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Load:
          - guides/csv.md
          - guides/bank.md
          - guides/api.md
          - guides/database.md
          - guides/debezium.md
          - guides/surrealdb.md
          - guides/python.md
          - guides/cloud-storage.md
          - guides/adopting.md
      - Check and correct:
          - guides/great-expectations.md
          - guides/preview.md
          - guides/quarantine.md
          - guides/backfills.md
          - guides/verify.md
          - guides/erase.md
      - Pass the rows on:
          - guides/transforms.md
          - guides/existing-dag.md
          - guides/destinations.md
      - Operate:
          - guides/deployment.md
          - guides/environments.md
          - guides/webhook.md
          - guides/runbook.md
          - guides/upgrading.md
  - Reference:
      - Look up:
          - reference/settings.md
          - reference/commands.md
          - reference/json-output.md
          - reference/python-api.md
      - Loading:
          - reference/pipeline-file.md
          - reference/sources.md
          - reference/files.md
          - reference/rules.md
          - reference/shaping.md
          - reference/schema-changes.md
          - reference/lake.md
      - Operating:
          - reference/airflow.md
          - reference/console.md
          - reference/monitoring.md
          - reference/ledger.md
  - How it works:
      - architecture.md
      - reliability.md
      - performance.md
