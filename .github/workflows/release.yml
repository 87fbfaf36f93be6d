name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  ci:
    uses: ./.github/workflows/ci.yml
  macos:
    needs: ci
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add aarch64-apple-darwin x86_64-apple-darwin
      - run: cargo xtask plugin darwin-arm64 darwin-amd64
      - uses: actions/upload-artifact@v4
        with: {name: macos, path: dist}
  release:
    needs: macos
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: macos, path: dist}
      - name: Install the cross compilers
        run: |
          sudo apt-get update
          sudo apt-get install --yes gcc-aarch64-linux-gnu gcc-mingw-w64-x86-64
          rustup target add aarch64-unknown-linux-gnu x86_64-pc-windows-gnu
      - name: Push the images to the repository's own registry
        run: |
          registry="ghcr.io/${GITHUB_REPOSITORY,,}"
          cargo xtask tool crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          cargo xtask image --push "$registry"
          sed -i "s|repository: jobset-controller|repository: $registry/jobset-controller|" deploy/chart/values.yaml
      - name: Publish the binaries, the chart, the CRD and the install file
        run: |
          cargo xtask crd
          cargo xtask tool helm package deploy/chart --destination dist
          cargo xtask plugin linux-amd64 linux-arm64 windows-amd64
          cargo xtask krew "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          cp deploy/install.yaml crds/*.yaml target/x86_64-unknown-linux-gnu/release/kubectl-jobset dist/
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS
