SOURCES := $(shell find src worker-bin -type f) build.js tsconfig.json
GANGSAW := node dist/gangsaw.cjs
CODE := src worker-bin test bench build.js

.PHONY: build demo test test-x64 lint format bench chaos clean

build: dist/gangsaw.cjs

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --include=dev --ignore-scripts

# The build is also the type check.
dist/gangsaw.cjs: node_modules/.package-lock.json $(SOURCES)
	node build.js

demo: build
	printf 'fixtures/app.log\n2\nfixtures/orders.csv\n4\n' | $(GANGSAW)
	echo fixtures/app.log | $(GANGSAW) -- grep ERROR
	$(GANGSAW) fixtures/orders.csv --persistent -- sh worker-bin/upper.sh

lint: node_modules/.package-lock.json
	node_modules/.bin/oxlint --type-aware --deny-warnings
	node_modules/.bin/prettier --check $(CODE)
	sh test/install-tools.sh lint
	flake8 worker-bin test
	mypy worker-bin

format: node_modules/.package-lock.json
	node_modules/.bin/prettier --write --log-level warn $(CODE)

# Six files at a time keep two cores busy, since many tests wait on timers.
test: build lint
	sh test/install-tools.sh test
	node --test --test-concurrency=6 --test-reporter=spec $$(find test -name "*.test.js" | sort)

# What `make test-x64` runs: the code that depends on the processor, and a sample of every feature.
# Playing other kernels takes too long under emulation, and the other files cover each form of confinement.
FILES = test/platforms/features.test.js \
	$(filter-out %/confinement-kernels.test.js,$(wildcard test/posix/*.test.js)) \
	test/workers/pump-lanes.test.js \
	test/commands/script-checks.test.js

test-x64: build
	sh test/install-tools.sh $(if $(filter x86_64,$(shell uname -m)),test,qemu)
	node test/x64/run.js $(FILES)

bench: build
	sh test/install-tools.sh bench
	node bench/run.js $(ROWS)

chaos: build
	sh test/install-tools.sh test
	node test/chaos/run.js

clean:
	rm -rf dist
