# `make help` lists the targets. Each sets up what it needs.
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

# Every name=value on the command line that is not a setting is a notebook's parameter.
# Its text is never expanded, by make or by the shell.
SETTINGS := USE_ENV JOBS PYTHON
GIVEN := $(foreach V,$(filter-out $(SETTINGS),$(.VARIABLES)),$(if $(findstring command,$(origin $V)),$V))
QUOTED = '$(subst ','\'',$1)'
PARAMETERS = $(foreach V,$(filter-out notebook,$(GIVEN)),$(call QUOTED,$V=$(value $V)))
ifneq ($(strip $(GIVEN)),)
unexport $(GIVEN)
MAKEOVERRIDES :=
ifeq ($(filter curve population contour run,$(MAKECMDGOALS)),)
$(error $(strip $(GIVEN)): only curve, population, contour and run take parameters)
endif
endif

# ---- The environment: USE_ENV if given, else an active conda environment but base, else .venv ----

USE_ENV ?= $(if $(filter base,$(CONDA_DEFAULT_ENV)),,$(CONDA_PREFIX))
PREFIX := $(or $(USE_ENV),$(CURDIR)/.venv)
PY := "$(PREFIX)/bin/python"
CONTEST := $(PY) -m contest.workflow
# Any Python from 3.11 will do, but some locked packages have no wheels beyond 3.14.
PYTHON_BELOW = $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info < ($1,$2))' \
	2>/dev/null && echo $$python && break; done)
PYTHON ?= $(or $(call PYTHON_BELOW,3,15),$(call PYTHON_BELOW,4,0))

# Named for contents, not dates, so that a checkout never calls for the network again.
VERSION := $(firstword $(shell { echo "$(USE_ENV)"; cat requirements.lock; } | cksum))
READY := $(if $(USE_ENV),build,.venv)/ready-$(VERSION)

export PATH := $(PREFIX)/bin:$(PATH)
export PYTHONPATH := $(CURDIR)$(if $(PYTHONPATH),:$(PYTHONPATH))
unexport MPLBACKEND

.venv/ready-%:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or newer, with venv, is needed: make PYTHON=/path/to/it"; exit 1; }
	@echo "Setting up .venv. This needs the network, once."
	@test -x .venv/bin/pip || "$(PYTHON)" -m venv .venv
	@$(PY) -m pip install --quiet --no-deps --requirement requirements.lock --editable .
	@rm -f .venv/ready-* && touch $@

build/ready-%:
	@$(PY) -c 'import jupytext, nbval, numba, papermill, sncosmo' || { \
		echo "$(USE_ENV) lacks a package. Update it from environment.yml, or use .venv: make USE_ENV="; \
		exit 1; }
	@mkdir -p build && rm -f build/ready-* && touch $@

.PRECIOUS: .venv/ready-% build/ready-%

JOBS ?= $(shell n=$$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN); echo $$((n > 8 ? 8 : n)))
IN_PARALLEL := --jobs=$(JOBS) $(if $(filter output-sync,$(.FEATURES)),--output-sync)

# ---- Notebooks ----

# Last first: the longest notebooks have the highest numbers, and should not finish alone.
REVERSE = $(if $1,$(call REVERSE,$(wordlist 2,$(words $1),$1)) $(firstword $1))
NAMES := $(basename $(notdir $(sort $(wildcard notebooks/*.py))))
TEMPLATES := $(filter template_%,$(NAMES))
STUDIES := $(call REVERSE,$(filter-out 00_overview $(TEMPLATES),$(NAMES)))

INPUTS := $(shell find contest data -type f ! -path '*__pycache__*' ! -name '*.md' ! -name '* *')
PARTS := neyman supernova
UNUSED_PARTS = $(foreach P,$(PARTS),$(if $(shell grep -l -e $P -e supernova notebooks/$1.py),,contest/$P/%))
# A stamp lists the files that its notebook wrote, so that a deleted figure comes back.
LOST_OUTPUTS = $(foreach F,$(shell cat build/stamps/$1 2>/dev/null),$(if $(wildcard $F),,always))

build/stamps/%: notebooks/%.py $(READY) $$(filter-out $$(call UNUSED_PARTS,$$*),$(INPUTS)) \
		$$(call LOST_OUTPUTS,$$*)
	@mkdir -p $(@D) && rm -f $@
	@OPENBLAS_NUM_THREADS=1 $(CONTEST) run $< > $@.part && mv $@.part $@
	@echo "Built notebooks/$*.ipynb"

build/stamps/00_overview: $(STUDIES:%=build/stamps/%)

figures: $(READY) ## Run the notebooks whose inputs changed; write figures/ and the scorecard
	@$(MAKE) $(IN_PARALLEL) --silent $(addprefix build/stamps/,$(STUDIES) $(TEMPLATES) 00_overview)

$(NAMES): %: build/stamps/%

# ---- Your own data ----

curve: ## Test a curve against measurements: make curve data=FILE x=COLUMN y=COLUMN ...
population: ## Test a population model against a sample: make population data=FILE ...
contour: ## Check a pipeline's contour against its saved simulations: make contour data=FILE ...
curve population contour: $(READY)
	@$(CONTEST) run --own-folder notebooks/template_$@.py $(PARAMETERS)

run: $(READY) ## Run any notebook with other parameters: make run notebook=05_planck seed=2
	@$(CONTEST) run --own-folder $(call QUOTED,notebooks/$(value notebook).py) $(PARAMETERS)

lab: $(READY) $(NAMES:%=notebooks/%.ipynb) ## Open the notebooks in JupyterLab
	$(PY) -m jupyterlab notebooks/00_overview.ipynb --ServerApp.root_dir=.

notebooks/%.ipynb: | $(READY)
	@$(PY) -m jupytext --quiet --to ipynb notebooks/$*.py

html: $(READY) $(NAMES:%=notebooks/%.ipynb) ## Write a linked copy of the notebooks and docs to build/html
	@$(CONTEST) html

# ---- Checks ----

test: $(READY) ## Run the tests, and check the notebooks' key numbers
	@$(MAKE) $(IN_PARALLEL) --keep-going test-package $(addprefix test-,$(STUDIES) $(TEMPLATES) 00_overview)

test-package: $(READY)
	@OPENBLAS_NUM_THREADS=1 $(PY) -m pytest --quiet

$(NAMES:%=test-%): test-%: notebooks/%.ipynb $(READY)
	@echo $<
	@OPENBLAS_NUM_THREADS=1 TQDM_DISABLE=1 CONTEST_OUTPUT_DIR=build/nbval/$* \
		$(PY) -m pytest --quiet -p no:cacheprovider --nbval-lax --nbval-current-env $<

compare: $(READY) ## Fail if a result that the committed scorecard reproduces no longer is
	@mkdir -p build && git show HEAD:figures/scorecard.csv > build/committed-scorecard.csv
	@$(CONTEST) compare build/committed-scorecard.csv

calibration: $(READY) ## Measure false-alarm rates, power and coverage at full size
	$(PY) -m pytest --quiet -m calibration tests

bench: $(READY) ## Measure speed
	$(PY) tests/benchmarks/run.py

lint: $(READY) ## Check the style and the types
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

# ---- Upkeep ----

setup: $(READY) ## Set up the environment and nothing else

lock: $(READY) ## Bring requirements.lock in step with pyproject.toml
	@$(PY) -m pip install --quiet uv
	$(PY) -m uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

clean: ## Forget what has been built; figures/, runs/ and .venv stay
	rm -rf build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile
	@echo "  make 05_planck    Rebuild one notebook, by its name"

.PHONY: always figures curve population contour run lab html test test-package calibration bench \
	compare lint setup lock clean help $(NAMES) $(NAMES:%=test-%)
