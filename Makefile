# Every target but `lowest` sets up what it needs in .venv, at the versions in requirements.lock.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
AGAINST := $(if $(BASE),--base '$(BASE)')
PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests start hundreds of Python processes, and without cached bytecode each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup check test lint verify generate site serve probe schemas lock lowest

# Every rule, the timing code in our examples and pages, then the pins that differ from BASE (default: the merge base with origin/main).
# What this machine has downloaded before is not downloaded again.
check: $(VENV)/.core
	$(BIN)/gpulore check --strict $(AGAINST)
	$(BIN)/gpulore review --strict examples skills docs README.md
ifeq ($(OFFLINE),1)
	@echo "OFFLINE=1: no pin was compared with downloaded bytes."
else
	$(BIN)/gpulore verify --changed --cached $(AGAINST)
endif

setup: $(VENV)/.dev

test: $(VENV)/.dev
	$(BIN)/$(PYTEST) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify generate: $(VENV)/.core
	$(BIN)/gpulore $@ $(ARGS)

site: $(VENV)/.site
	$(BIN)/gpulore site --out site

serve: $(VENV)/.site
	$(BIN)/gpulore site --out site --serve

probe: $(VENV)/.gpu
	$(BIN)/gpulore probe $(ARGS)

schemas: $(VENV)/.core
	$(BIN)/python tools/write_schemas.py

# Record what is installed. To move a version, upgrade it in .venv first.
lock: $(VENV)/.dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > requirements.lock

# The tests again, in an environment of their own that has the lowest versions that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear $(VENV)/lowest
	grep -oE '[A-Za-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(VENV)/lowest/pins.txt
	$(VENV)/lowest/bin/pip install --quiet --constraint $(VENV)/lowest/pins.txt --editable '.[site,gpu,ncu]' \
		build hatchling hypothesis jsonschema numpy pytest pytest-xdist skills-ref
	$(VENV)/lowest/bin/$(PYTEST) $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gpulore needs Python 3.11 or later: pass PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

# Each stamp stands for an extra of pyproject.toml. `dev` includes all the others.
STAMPS := $(addprefix $(VENV)/.,core site gpu dev)
$(STAMPS): $(VENV)/.%: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --constraint requirements.lock --editable '.$(if $(filter-out core,$*),[$*])'
	@touch $(if $(filter dev,$*),$(STAMPS),$@ $(VENV)/.core)
