# Everything that the tests need is installed under .tools, except Chromium. Only Go, a C compiler and Python 3.11+ must exist.
TOOLS := $(CURDIR)/.tools
UV := $(TOOLS)/uv/bin/uv
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
GOLANGCI_VERSION := 2.12.2
GOLANGCI_HOME := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)
GOLANGCI := $(GOLANGCI_HOME)/bin/golangci-lint

# Without compiled modules, each new interpreter spends seconds on loading the peers.
unexport PYTHONDONTWRITEBYTECODE
# The wheel is built so too, in another directory, and then finds every package in Go's cache.
export GOFLAGS += -trimpath

.PHONY: build test test-go test-python lint soak bench tools browser

build:
	go build -o build/timeloom ./cmd/timeloom

test: test-go test-python

test-go: tools build
	go test -vet=off -timeout 20m ./...

test-python: tools build browser
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest --numprocesses 2 --dist loadfile --durations 15

lint: tools build $(GOLANGCI)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet ./...
	GOLANGCI_LINT_CACHE=$(CURDIR)/build/lint-cache $(GOLANGCI) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

soak: tools build
	scripts/soak.sh

# `make bench SUITES="ecg codec"` runs some suites only.
bench: tools $(VENV)/bench.stamp build
	$(PYTHON) -m bench $(SUITES)

tools: $(VENV)/test.stamp

# The tests of `timeloom view` drive Chromium. Without the right to install it they are skipped.
browser:
	@scripts/install-chromium.sh

$(UV):
	python3 -m venv $(TOOLS)/uv
	$(TOOLS)/uv/bin/pip install --quiet uv

$(PYTHON): | $(UV)
	$(UV) venv --quiet --seed --python $(TOOLS)/uv/bin/python $(VENV)

$(VENV)/%.stamp: requirements/%.txt | $(PYTHON)
	$(UV) pip install --quiet --python $(PYTHON) --overrides requirements/overrides.txt -r $<
	touch $@

# conda-forge's build saves minutes of compiling.
$(GOLANGCI):
	{ command -v micromamba >/dev/null && micromamba create -qy -p $(GOLANGCI_HOME) -c conda-forge golangci-lint=$(GOLANGCI_VERSION); } || \
		GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
