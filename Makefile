PYTHON ?= python3
BIN := .devenv/bin
READY := .devenv/ready
ENV := full/.venv
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo auto || echo cpu)

# Without cached bytecode, every import of torch or pip is several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-lengthy test-slow test-weekly test-docker lint lint-workflows bench bench-image bench-smoke bench-explain bench-update refresh sweep newest-stack clean

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .devenv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/ftenv lock --gpu $(GPU) -o demo
	$(BIN)/ftenv sync demo
	$(BIN)/ftenv smoke demo

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal

test-lengthy: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal -m 'lengthy and not slow and not docker'

test-slow: $(READY)
	$(BIN)/pytest -q -m 'slow and not docker and not weekly' --durations=10

test-weekly: $(READY)
	$(BIN)/pytest -q -m weekly -rsfE --durations=10 $(DOCKER_TEST_FLAGS)

test-docker: $(READY)
	$(BIN)/pytest -q -m 'docker and not weekly' -rsfE --durations=10 $(DOCKER_TEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/ftenv matrix check

lint-workflows:
	actionlint
	shellcheck images/template/*.sh tests/support/*.sh

bench-image: $(READY)
	$(BIN)/python bench/image.py $(BASE)

bench-smoke: $(READY) $(ENV)
	$(BIN)/python bench/smoke.py $(ENV)

bench-explain: $(READY)
	$(BIN)/python bench/explain.py

bench-update: $(READY)
	$(BIN)/python bench/update.py

bench: $(READY) $(ENV)
	$(BIN)/python bench/doctor.py $(ENV)
	$(BIN)/python bench/scale.py $(ENV)
	$(BIN)/python bench/planning.py
	$(BIN)/python bench/lock.py $(LISTS)
	$(BIN)/python bench/trains.py $(LISTS)

full/.venv: | $(READY)
	$(BIN)/ftenv lock --with qlora,zero3 --gpu $(GPU) -o full
	$(BIN)/ftenv sync full

refresh: $(READY)
	$(BIN)/ftenv matrix refresh

sweep: $(READY)
	$(BIN)/ftenv matrix sweep --every-release --since $$(date --date '14 days ago' +%F) --minutes 180

newest-stack: $(READY)
	$(BIN)/ftenv lock transformers peft trl datasets deepspeed bitsandbytes --latest --upgrade --gpu $(GPU) -o newest
	$(BIN)/ftenv sync newest
	$(BIN)/ftenv smoke newest --record matrices/stacks/newest-$$(date +%F).toml

clean:
	rm -rf .devenv demo full newest build dist
