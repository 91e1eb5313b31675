name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      TARGET_CC: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
      # Outlined atomics need a symbol that only glibc has.
      CFLAGS_aarch64_unknown_linux_musl: -mno-outline-atomics
      CARGO_PROFILE_RELEASE_STRIP: "true"
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --release --locked --target "$TARGET"
      - name: Check that the binary is static and runs, then pack it
        run: |
          cp "target/$TARGET/release/linklet" .
          file linklet | grep -E 'statically linked|static-pie'
          DATA_DIR="$RUNNER_TEMP/data" ./linklet migrate
          tar czf "linklet-$TARGET.tar.gz" linklet LICENSE README.md docs
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: linklet-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum linklet-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes linklet-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
