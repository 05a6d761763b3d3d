PYTHON ?= python3
WORK ?= .bench
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-all
	@mkdir -p demo
	$(BIN)/twinsift dedupe examples/news.csv -o demo/kept.csv --table demo/table.csv
	@cat demo/table.csv
	$(BIN)/twinsift dedupe examples/newsroom.csv --report demo/report.html
	@echo "Open demo/report.html in a browser."

test: .venv/has-dev
	$(BIN)/pytest -q

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is a folder of corpora: see docs/benchmarks.md. JOBS picks some of benchmarks/page.py's.
bench: .venv/has-bench $(WORK)/datatrove
	$(if $(DATA),,$(error Name the corpora: make bench DATA=folder))
	DATATROVE=$(WORK)/datatrove/bin/python $(BIN)/python benchmarks/page.py $(DATA) $(WORK) $(JOBS)

# This peer needs another major version of tokenizers, and so its own environment.
$(WORK)/datatrove:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet "datatrove[processing]" orjson spacy

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
