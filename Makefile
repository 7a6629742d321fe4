.PHONY: demo test lint generate interop interop-tools bench install dist

GOLANGCI_LINT ?= $(CURDIR)/.tools/lint/bin/golangci-lint
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DISTFLAGS ?= -trimpath
BENCH ?= .
BENCHFLAGS ?= -benchtime 300ms -count 3

# each runs a command in the published module and then in integration/.
each = $(1) && cd integration && $(1)

# Generates the orders example from its schema, and runs both of its services.
demo:
	go generate ./examples/orders
	go run ./examples/orders

test:
	$(call each,go test -race ./...)

# The linter's cache holds file paths, so one that is shared with another checkout gives false reports once that is gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint: $(GOLANGCI_LINT)
	$(call each,$(GOLANGCI_LINT) run ./...)

$(CURDIR)/.tools/lint/bin/golangci-lint:
	micromamba create -y -q -p $(CURDIR)/.tools/lint -c conda-forge golangci-lint=2.12.2

# Rewrites all generated code, the golden files included.
generate:
	$(call each,go generate ./...)

# Tests against real compilers, other SDKs, Apache Kafka and PostgreSQL.
interop: interop-tools
	cd integration && go test -race -tags interop -run '^TestInterop' ./...

interop-tools:
	for setup in integration/*/setup.sh; do $$setup || exit 1; done

benchmarks = go test -tags interop -run '^$$' -bench '$(BENCH)' $(BENCHFLAGS) -timeout 1h

# A run of all benchmarks also rewrites the figures and the chart in docs/.
bench:
	for server in postgres kafka cectl; do integration/$$server/setup.sh || exit 1; done
	cd integration && { \
		$(benchmarks) ./bench; \
		$(benchmarks) ./bench/generate; \
		$(benchmarks) -benchtime 1s ./brokers; \
		$(benchmarks) -benchtime 40000x ./jetstream; \
		$(benchmarks) -benchtime 1x ./postgres; \
		$(benchmarks) -benchtime 1x ./cectl; \
	} | go run ./bench/table $(if $(filter .,$(BENCH)),-docs ../docs)

# Go does not always record a version, so the linker sets it. In a source archive, git has written it to a file.
VERSION ?= $(shell if [ -e .git ]; then git describe --tags --always --dirty; else grep -v Format internal/dist/commit.txt; fi)

install:
	go install -ldflags '-X main.version=$(VERSION)' ./cmd/...

# Writes archives and their checksums to dist/.
dist:
	go run ./internal/dist -flags '$(DISTFLAGS)' $(PLATFORMS)
