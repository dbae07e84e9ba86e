FROM apache/airflow:3.3.2-python3.11

COPY --chown=airflow:0 pyproject.toml README.md /tmp/etl-pipeline/
COPY --chown=airflow:0 src /tmp/etl-pipeline/src
# Naming Airflow's own version keeps pip from replacing it, and the image's providers stay as they are.
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/tmp/etl-pipeline[all]"
