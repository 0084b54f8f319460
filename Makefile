# Each target first installs the Debian packages that it needs and that are missing.

BUILD_PACKAGES = build-essential pkg-config libisl-dev libclang1-$(LLVM) libclang-common-$(LLVM)-dev \
                 libopenmpi-dev openmpi-bin
TEST_PACKAGES  = $(BUILD_PACKAGES) clang-$(LLVM) libomp-$(LLVM)-dev cmake chromium gfortran mpich libmpich-dev
BENCH_PACKAGES = $(TEST_PACKAGES) libpolly-$(LLVM)-dev libopenblas-dev
LLVM = 19

INSTALL = sh scripts/install-packages.sh

.PHONY: build deb demo test test-all bench replication simulate sums twins compile-time lint

build:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo build --release --locked

deb: build
	@sh scripts/build-deb.sh "$${CARGO_TARGET_DIR:-target}/release/stayput" "$${CARGO_TARGET_DIR:-target}" $(LLVM)

demo:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo build --profile demo --locked --bin stayput
	@sh examples/demo.sh "$${CARGO_TARGET_DIR:-target}/demo/stayput"

test:
	@$(INSTALL) $(TEST_PACKAGES)
	cargo test --workspace --locked --no-fail-fast

test-all:
	@$(INSTALL) $(TEST_PACKAGES) iproute2 ninja-build meson autoconf automake ccache python3
	@sh scripts/install-newest-tools.sh "$${CARGO_TARGET_DIR:-target}/tmp/newest"
	STAYPUT_RANDOM_PROGRAMS=48 STAYPUT_RANDOM_GAP=1 cargo test --workspace --locked --no-fail-fast -- --include-ignored

# make bench ONLY="lu matmul:2000" measures just those examples, the second at another size.
bench:
	@$(INSTALL) $(BENCH_PACKAGES)
	cargo bench --locked --bench speed -- $(ONLY)

replication:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo bench --locked --bench replication

# make simulate ONLY=grain runs one part.
simulate:
	@$(INSTALL) $(BUILD_PACKAGES) libsimgrid-dev libmpich-dev
	cargo bench --locked --bench simulated -- $(ONLY)

sums:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo bench --locked --bench sums

twins:
	@$(INSTALL) $(BUILD_PACKAGES) gfortran
	cargo bench --locked --bench twins

# make compile-time ONLY=FOLDER measures the C programs of another folder.
compile-time:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo bench --locked --bench compiling -- $(ONLY)

lint:
	@$(INSTALL) $(BUILD_PACKAGES)
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
