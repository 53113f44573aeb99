# Everything that the tests need is installed under .tools. Only Go, a C compiler and Python 3.11+ must exist.
TOOLS := $(CURDIR)/.tools
UV := $(TOOLS)/uv/bin/uv
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

.PHONY: build test test-go test-python lint bench tools

build:
	go build -o build/timeloom ./cmd/timeloom

test: test-go test-python

test-go: tools
	go test ./...

test-python: tools build
	$(PYTHON) -m pytest

lint: tools $(GOLANGCI)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# `make bench SUITES="ecg codec"` runs some suites only.
bench: tools $(VENV)/bench.stamp build
	$(PYTHON) -m bench $(SUITES)

tools: $(VENV)/test.stamp $(TOOLS)/timenet-0.1/stamp

$(UV):
	python3 -m venv $(TOOLS)/uv
	$(TOOLS)/uv/bin/pip install --quiet uv

$(PYTHON): | $(UV)
	$(UV) venv --quiet --seed --python $(TOOLS)/uv/bin/python $(VENV)

$(VENV)/%.stamp: requirements/%.txt | $(PYTHON)
	$(UV) pip install --quiet --python $(PYTHON) -r $<
	touch $@

# The two timenet releases cannot share an environment.
$(TOOLS)/timenet-0.1/stamp: requirements/timenet-0.1.txt | $(UV)
	$(UV) venv --quiet --clear --python $(TOOLS)/uv/bin/python $(@D)
	$(UV) pip install --quiet --python $(@D)/bin/python -r $<
	touch $@

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
