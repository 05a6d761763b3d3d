PYTHON ?= python3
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

# DATA is a folder of corpora: see docs/benchmarks.md.
bench: .venv/has-bench
	$(if $(DATA),,$(error Name the corpora: make bench DATA=folder))
	for name in near cliffs command vectors embedding report stories_speed live service; do \
		$(BIN)/python benchmarks/$$name.py $(DATA)/corpora || exit; \
	done
	$(BIN)/python benchmarks/quality.py $(DATA)/pairs
	$(BIN)/python benchmarks/pages.py $(DATA)/pages
	$(BIN)/python benchmarks/stories.py $(DATA)/stories

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
