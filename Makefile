PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint models

demo: .venv/.agent
	$(BIN)/hrm-agent demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the shipped bundle and its float weights. An interrupted run goes on from its checkpoints.
models: .venv/.dev
	$(BIN)/hrm-convert train --out build/run --seed 0 --studies 16000 --epochs 18
	$(BIN)/hrm-convert quantize build/run --out agent/hrm_agent/models
	cp build/run/type.keras build/run/pressurization.keras build/run/irp.keras converters/hrm_converters/weights/

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.agent: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e '.[convert,dev]'
	touch $@ .venv/.agent
