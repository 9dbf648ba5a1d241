QUESTIONS ?= sample_data/logic_questions.csv
# Name a version or a CPU-only wheel here: on Linux, plain torch is a CUDA build of several GB.
SERVER_TORCH ?= torch==2.13.0

.PHONY: annotate-real annotate-throughput

annotate-real: .venv/dev.stamp .venv-server/server.stamp
	$(BIN)/python benchmarks/annotate_real.py $(QUESTIONS) $(ANNOTATE_REAL_OPTIONS)

annotate-throughput: .venv/dev.stamp
	$(BIN)/python benchmarks/annotate_throughput.py

.venv-server/server.stamp: | .venv/dev.stamp
	$(BIN)/python -m venv .venv-server
	.venv-server/bin/pip install --quiet "$(SERVER_TORCH)" "transformers[serving]==5.27.1"
	touch $@
