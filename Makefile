# Each target sets up what it needs in .venv, MPI included.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# `MPI=` leaves out the mpich wheel, to test with the MPI on the PATH.
MPI ?= $(VENV)/.mpich
# Processes that share the tests. Each may launch several ranks, so there are at most four.
WORKERS ?= auto

.PHONY: example test lint bench clean

example: $(VENV)/.mpich
	$(BIN)/mpiexec -n 2 $(BIN)/hpcfs run inputs/quickstart.toml

test: $(MPI) $(VENV)/.test
	$(BIN)/pytest -n $(WORKERS) --maxprocesses 4 --dist worksteal $(ARGS)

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
