# Short forms of `python run.py`, as in: make run ARGS="--model gpt2", make bench BENCH=tracing

PYTHON ?= python3
BENCH ?= page tracing why completions harness models own_code lessons exports training classroom fairness sweep

.PHONY: run test lint bench pictures

run:
	$(PYTHON) run.py serve $(ARGS)

test lint pictures:
	$(PYTHON) run.py $@ $(ARGS)

bench:
	set -e; for name in $(BENCH); do $(PYTHON) run.py bench $$name $(ARGS); done
