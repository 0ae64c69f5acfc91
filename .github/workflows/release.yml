# A version's tag becomes a release, with one archive for each kind of machine.
name: release
on:
  push:
    tags: ['v*']
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # In an older system than the runner's, so that the binary finds its C library on more machines.
      - run: docker run --rm --user "$(id -u)" --volume "$PWD:/source" --workdir /source rust:1.95-bookworm cargo build --release --locked
      - name: The tag is the version
        run: test "$(target/release/breaker --version)" = "breaker ${GITHUB_REF_NAME#v}"
      - run: target/release/breaker demo
      - run: .ci/package target/release/breaker archives
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.system }}
          path: archives

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
