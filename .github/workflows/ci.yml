name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: bash .ci/run
      - run: cargo xtask tool cargo-deny check advisories
  package:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: cargo xtask package
      - run: cargo xtask image --target linux-amd64
  takeover:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      GH_TOKEN: ${{ github.token }}
      JOBSET_PEER: ${{ github.workspace }}/upstream/manager
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - name: Take upstream's controller out of the image of its latest release
        shell: bash
        run: |
          gh release download --repo kubernetes-sigs/jobset --pattern manifests.yaml --dir upstream
          image=$(grep -m 1 -oP '^\s*image: \K\S+/jobset:\S+' upstream/manifests.yaml)
          cargo xtask tool crane export "$image" upstream/image.tar
          tar -x -C upstream -f upstream/image.tar manager
      - run: cargo xtask test takeover
  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install what a node needs, beside the runner's containerd and runc
        run: |
          sudo apt-get update
          sudo apt-get install --yes busybox-static containernetworking-plugins iproute2
      - run: sudo env "PATH=$PATH" "HOME=$HOME" cargo xtask e2e
