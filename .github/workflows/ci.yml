name: ci

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: rust:1.95-bookworm
      # The tests of full disks make mount namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run

  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - id: broken
        uses: ./
        continue-on-error: true
        with:
          run: echo 'int gone(void); int main(void) { return gone(); }' | cc -x c -
      - run: test "$FAILURES" = 1
        env:
          FAILURES: ${{ steps.broken.outputs.failures }}
