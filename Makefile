PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
TRANSFORMERS_4 := .venv/transformers-4
PYTEST := ORT_DISABLE_TELEMETRY=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow install lint docs

demo: .venv/.package
	$(BIN)/rct-jax train --config demo --out $(RUN)
	$(BIN)/rct-jax predict $(RUN) \
		--text "Thanks for the recipe, it turned out lovely." \
		--knowledge "The writer is grateful, and reports that the dish went well." \
		--text "Only an idiot would write something this stupid." \
		--knowledge "The writer belittles the intelligence of whoever wrote a post." \
		--text "People her age should leave the real work to others." \
		--knowledge "The writer dismisses a woman's ability to work because of her age."

# What one runs all day: tiny random models.
test: install
	$(PYTEST) -m "not slow"

# Real checkpoints, further processes, kills, and whatever compiles for long.
test-slow: install $(TRANSFORMERS_4)
	RCT_JAX_TEST_TRANSFORMERS_4=$(abspath $(TRANSFORMERS_4)) $(PYTEST) -m slow

install: .venv/.development

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site. A broken link is an error.
docs: install
	$(BIN)/sphinx-build --fail-on-warning --nitpicky --fresh-env --quiet docs build/site

# Exports must open in it too. One test puts this folder first on a subprocess's path.
$(TRANSFORMERS_4): | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@ \
		transformers==4.57.6 huggingface_hub==0.36.2 tokenizers==0.22.2 requests==2.34.2

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.package
