# Each target sets up what it needs in .venv, MPI included.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: example test lint bench clean

example: $(VENV)/.mpich
	$(BIN)/mpiexec -n 2 $(BIN)/hpcfs run inputs/quickstart.toml

test: $(VENV)/.mpich $(VENV)/.test
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.mpich $(VENV)/.bench
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

clean:
	rm -rf $(VENV) results

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(addprefix $(VENV)/.,mpich test lint bench): $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
