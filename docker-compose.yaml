# Airflow with Celery workers that share no disk. See docs/guides/deployment.md.
# The secrets come from .env, and have no defaults.
name: etl-pipeline

x-airflow: &airflow
  build: .
  user: "${AIRFLOW_UID:-50000}:0"
  environment:
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/var/passwords.json
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make .env}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://etl:${POSTGRES_PASSWORD:?run make .env}@postgres:5432/airflow
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://etl:${POSTGRES_PASSWORD}@postgres:5432/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
    AIRFLOW__LOGGING__REMOTE_LOGGING: "true"
    AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER: s3://etl/logs
    AIRFLOW__LOGGING__REMOTE_LOG_CONN_ID: storage
    AIRFLOW_CONN_WAREHOUSE: postgresql://etl:${POSTGRES_PASSWORD}@postgres:5432/warehouse
    AIRFLOW_CONN_STORAGE: >-
      {"conn_type": "aws", "login": "etl", "password": "${S3_SECRET:?run make .env}",
      "extra": {"endpoint_url": "http://storage:8333", "region_name": "us-east-1"}}
    AWS_EC2_METADATA_DISABLED: "true"
    ETL_PIPELINE_SECRET: ${ETL_PIPELINE_SECRET:?run make .env}
    ETL_PIPELINE_DEFAULTS: |
      target: {conn_id: warehouse}
      storage: {work: "s3://etl/work", reports: "s3://etl/pages", conn_id: storage}
  volumes:
    - ./dags:/opt/airflow/dags:ro
    - ./plugins:/opt/airflow/plugins:ro
    - ./include:/opt/airflow/include:ro
    - ./great_expectations:/opt/airflow/great_expectations:ro
  depends_on:
    migrate: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  restart: unless-stopped

x-patient: &patient {interval: 15s, timeout: 30s, retries: 8, start_period: 60s}

services:
  postgres:
    image: postgres:17
    environment: {POSTGRES_USER: etl, POSTGRES_DB: airflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    configs: [{source: warehouse, target: /docker-entrypoint-initdb.d/warehouse.sql}]
    volumes: [postgres:/var/lib/postgresql/data]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck: {<<: *patient, test: [CMD, pg_isready, --host, 127.0.0.1, --username, etl]}
    restart: unless-stopped

  redis:
    image: redis:7.2
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    healthcheck: {<<: *patient, test: [CMD-SHELL, redis-cli ping | grep PONG]}
    restart: unless-stopped

  storage:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -dir=/data, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment: {AWS_ACCESS_KEY_ID: etl, AWS_SECRET_ACCESS_KEY: "${S3_SECRET}"}
    volumes: [storage:/data]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck: {<<: *patient, test: [CMD, wget, -q, -O-, "http://127.0.0.1:8333/healthz"]}
    restart: unless-stopped

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    depends_on: {postgres: {condition: service_healthy}}
    restart: "no"

  bucket:
    <<: *airflow
    command:
      - python
      - -c
      - |
        from airflow.providers.amazon.aws.hooks.s3 import S3Hook
        hook = S3Hook("storage")
        if not hook.check_for_bucket("etl"):
            hook.create_bucket("etl")
    depends_on: {storage: {condition: service_healthy}, postgres: {condition: service_healthy}}
    restart: "no"

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    volumes:
      - ./dags:/opt/airflow/dags:ro
      - ./plugins:/opt/airflow/plugins:ro
      - ./include:/opt/airflow/include:ro
      - ./great_expectations:/opt/airflow/great_expectations:ro
      - ./var:/opt/airflow/var  # For the admin's password alone.
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {<<: *patient, test: [CMD, curl, --fail, "http://127.0.0.1:8080/api/v2/monitor/health"]}

  scheduler:
    <<: *airflow
    command: [airflow, scheduler]
    healthcheck: {<<: *patient, test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]}

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck: {<<: *patient, test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]}

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck: {<<: *patient, test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --local]}

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    deploy: {replicas: 2}
    healthcheck:
      <<: *patient
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -d "celery@$$HOSTNAME"

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [grafana]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    configs:
      - {source: grafana-source, target: /etc/grafana/provisioning/datasources/warehouse.yaml}
      - {source: grafana-dashboards, target: /etc/grafana/provisioning/dashboards/etl.yaml}
    volumes: [./include/grafana:/etc/grafana/dashboards:ro]
    ports: ["127.0.0.1:3000:3000"]
    healthcheck: {<<: *patient, test: [CMD, wget, -q, -O-, "http://127.0.0.1:3000/api/health"]}
    restart: unless-stopped

configs:
  warehouse:
    content: create database warehouse;
  grafana-source:
    content: |
      apiVersion: 1
      datasources:
        - name: Warehouse
          type: grafana-postgresql-datasource
          url: postgres:5432
          user: etl
          isDefault: true
          jsonData: {database: warehouse, sslmode: disable}
          secureJsonData: {password: "${POSTGRES_PASSWORD}"}
  grafana-dashboards:
    content: |
      apiVersion: 1
      providers: [{name: etl-pipeline, options: {path: /etc/grafana/dashboards}}]

volumes:
  postgres:
  storage:
