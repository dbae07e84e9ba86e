PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install run up test quick soak lint docs bench lock

install: $(INSTALLED)

# uv installs several times faster than pip. Without compiled bytecode, every start would be slow.
$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Set PYTHON.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

run: $(INSTALLED)
	$(BIN)/python scripts/local_airflow.py run

up: $(INSTALLED)
	$(BIN)/python scripts/local_airflow.py up

test: $(INSTALLED)
	$(BIN)/pytest -n 3 --dist loadgroup  # One more than two cores, since many tests wait for a server.

quick: $(INSTALLED)
	$(BIN)/pytest -n 2 -m quick

# The laws, on cases that CI does not try. To try the same ones again, give the SEED that it prints.
SEQUENCES ?= 1000
soak: $(INSTALLED)
	SEQUENCES=$(SEQUENCES) SEED=$(or $(SEED),$$(date +%s)) $(BIN)/pytest -n 2 --dist worksteal tests/laws

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes the generated pages, builds the manual into var/site/, and serves it.
docs: $(INSTALLED)
	$(BIN)/python scripts/generate_reference.py
	$(BIN)/mkdocs build
	$(BIN)/mkdocs serve

bench: $(INSTALLED)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python var/peers
	$(BIN)/uv pip install --quiet --python var/peers/bin/python --compile-bytecode -r benchmarks/peers/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet pyproject.toml --extra all --group dev --group docs --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' --output-file requirements.txt

# Fresh secrets for docker-compose.yaml. var/ is made here so that it belongs to you, not to root.
.env:
	mkdir -p var
	umask 077; { echo "AIRFLOW_UID=$$(id -u)"; \
		echo "FERNET_KEY=$$($(PYTHON) -c 'import secrets; print(secrets.token_urlsafe(32))')="; \
		for name in POSTGRES_PASSWORD REDIS_PASSWORD S3_SECRET GRAFANA_PASSWORD JWT_SECRET API_SECRET ETL_PIPELINE_SECRET; do \
		echo "$$name=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(32))')"; done; } > $@
