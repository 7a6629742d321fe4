.PHONY: demo test lint generate interop install

MODULES := . integration

# each runs a command in every module.
each = for module in $(MODULES); do (cd $$module && $(1)) || exit 1; done

test:
	$(call each,go test -race ./...)

# Runs every //go:generate line, and refreshes the golden files.
generate:
	$(call each,go generate ./...)
