PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test install lint

demo: .venv/.package
	$(BIN)/rct-jax train --config demo --out $(RUN)
	$(BIN)/rct-jax predict $(RUN) \
		--text "Thanks for the recipe, it turned out lovely." \
		--knowledge "The writer is grateful, and reports that the dish went well." \
		--text "Only an idiot would write something this stupid." \
		--knowledge "The writer belittles the intelligence of whoever wrote a post." \
		--text "People her age should leave the real work to others." \
		--knowledge "The writer dismisses a woman's ability to work because of her age."

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

install: .venv/.development

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.package
