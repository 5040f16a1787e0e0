# make run     install, then serve the page on this machine and open it (ARGS="--model gpt2")
# make test    install what the tests need, then run them (ARGS="-k sampler")
# make lint    ruff, mypy, biome and tsc
# make bench   every benchmark (BENCH=tracing for one)
# make pictures  record the README's animation and screenshot from the real page

PYTHON ?= python3
BENCH ?= page tracing why completions harness models training classroom sweep
PINS := pyproject.toml constraints.txt

.PHONY: run test lint bench pictures

run: .venv/installed
	.venv/bin/gptwalk serve $(ARGS)

test: .venv/installed-test node_modules/.package-lock.json
	.venv/bin/python -m tests.support.chromium
	.venv/bin/pytest $(ARGS)

lint: .venv/installed-test node_modules/.package-lock.json
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	npx biome ci
	npx tsc

bench: .venv-bench/installed
	.venv-bench/bin/python -m tests.support.chromium
	set -e; for name in $(BENCH); do .venv-bench/bin/python -m bench.$$name $(ARGS); done

pictures: .venv/installed-test
	.venv/bin/python -m tests.support.chromium
	.venv/bin/python -m docs.pictures.record

.venv/bin/pip .venv-bench/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gptwalk needs Python 3.11 or newer. Name one with: make PYTHON=python3.12 $(MAKECMDGOALS)")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/installed: $(PINS) | .venv/bin/pip
	.venv/bin/pip install -c constraints.txt -e .
	@touch $@

.venv/installed-test: $(PINS) | .venv/bin/pip
	.venv/bin/pip install -c constraints.txt -e '.[test]'
	@touch $@ .venv/installed

# The benchmarks' peers hold `transformers` back, so they get an environment of their own.
.venv-bench/installed: $(PINS) | .venv-bench/bin/pip
	.venv-bench/bin/pip install -c constraints.txt -e '.[bench]'
	@touch $@

node_modules/.package-lock.json: package.json package-lock.json
	npm ci
