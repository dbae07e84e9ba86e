FROM apache/airflow:3.3.2-python3.11

COPY --chown=airflow:0 pyproject.toml requirements.txt README.md /tmp/etl-pipeline/
COPY --chown=airflow:0 src /tmp/etl-pipeline/src
RUN pip install --no-cache-dir --constraint /tmp/etl-pipeline/requirements.txt "/tmp/etl-pipeline[all]"
