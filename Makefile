# Each target installs what it needs into $(VENV), at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
BIN := $(VENV)/bin
BENCH := $(BIN)/python -m benchmarks
# A program that times dejavu: docs/benchmarks.md says what it does.
PEERS := $(if $(DEJAVU),--dejavu $(DEJAVU))

.PHONY: install demo test test-slow test-all lint docs bench bench-short gpu
.PRECIOUS: $(VENV)/%.installed

install: $(VENV)/plot.installed

demo: $(VENV)/plot.installed
	$(BIN)/python examples/demo.py out

test: $(VENV)/test.installed
	$(BIN)/python -m pytest -n $(WORKERS) -m 'not slow'

test-slow: $(VENV)/test.installed
	$(BIN)/python -m pytest -n $(WORKERS) -m slow

test-all: test test-slow

lint: $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/docs.installed
	rm -rf docs/api
	$(BIN)/python -m sphinx --fail-on-warning --fresh-env --quiet docs build/docs

gpu: $(VENV)/test.installed
	$(BENCH).gpu --only
	$(BIN)/python -m pytest -n $(WORKERS) -k cuda
	$(BENCH).gpu

# The README's figures.
bench-short: $(VENV)/bench.installed
	$(BENCH).drop_in_nodes --part two --short --data Photo actor squirrel
	$(BENCH).comparisons --parts tuning
	$(BENCH).audit --part cost
	$(BENCH).layer_cost
	$(BENCH).refine --only stability three_rounds --orders sorted $(PEERS)
	$(BENCH).word2vec --model cbow
	$(BENCH).node2vec
	$(BENCH).nci1

bench: $(VENV)/bench.installed .venv-pecanpy/bin/pecanpy
	$(BENCH).word2vec
	$(BENCH).node2vec --pecanpy .venv-pecanpy/bin/python
	$(BENCH).refine $(PEERS)
	set -e; for name in counts recovery bert images scale roofline latency nci1 brec pair_net patterns graph8c csc_net \
		published searched comparisons link_prediction link_cost drop_in_nodes drop_in_graphs layer_cost self_supervised \
		coarsen wasserstein graph2vec metapath2vec grams quality extend reading airports antonyms ggal audit expressiveness faults; \
		do $(BENCH).$$name; done
	[ ! -x .venv-lowest/bin/python ] || .venv-lowest/bin/python -m benchmarks.neighbor_loader

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$*]'
	@touch $@

# PecanPy does not import beside NumPy 2.
.venv-pecanpy/bin/pecanpy:
	$(PYTHON) -m venv .venv-pecanpy
	.venv-pecanpy/bin/python -m pip install --quiet pecanpy==2.0.9 'numpy<2'
