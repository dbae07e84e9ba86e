# Airflow with the LocalExecutor, and PostgreSQL for its metadata and as a warehouse.
# See docs/airflow.md. The secrets come from .env, and have no defaults.
name: etl-pipeline

x-airflow: &airflow
  build: .
  user: "${AIRFLOW_UID:-50000}:0"
  environment:
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/var/passwords.json
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make .env}
    AIRFLOW__LOGGING__BASE_LOG_FOLDER: /opt/airflow/var/logs
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres/airflow
    AIRFLOW_CONN_WAREHOUSE: postgresql://airflow:${POSTGRES_PASSWORD}@postgres/warehouse
  volumes:
    - ./dags:/opt/airflow/dags:ro
    - ./plugins:/opt/airflow/plugins:ro
    - ./include:/opt/airflow/include:ro
    - ./great_expectations:/opt/airflow/great_expectations:ro
    - ./var:/opt/airflow/var
  depends_on:
    migrate: {condition: service_completed_successfully}
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs:
      - {source: create-warehouse, target: /docker-entrypoint-initdb.d/warehouse.sql}
    volumes: [postgres:/var/lib/postgresql/data]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20
    restart: unless-stopped

  migrate:
    <<: *airflow
    command: db migrate
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  api-server:
    <<: *airflow
    command: api-server
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, curl, --fail, http://127.0.0.1:8080/api/v2/monitor/health]
      interval: 15s
      start_period: 60s

  scheduler:
    <<: *airflow
    command: scheduler

  dag-processor:
    <<: *airflow
    command: dag-processor

configs:
  create-warehouse:
    content: create database warehouse;

volumes:
  postgres:
