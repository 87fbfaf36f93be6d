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
      # For signing with the workflow's own identity.
      id-token: write
      attestations: write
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
      - uses: sigstore/cosign-installer@v3
      - uses: anchore/sbom-action@v0
        with: {file: Cargo.lock, format: spdx-json, output-file: dist/jobset-rs.spdx.json, upload-artifact: false, upload-release-assets: false}
      - name: Push the images to the repository's own registry, and sign them
        id: images
        run: |
          registry="ghcr.io/${GITHUB_REPOSITORY,,}"
          cargo xtask tool crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          cargo xtask image --push "$registry"
          echo "registry=$registry" >> "$GITHUB_OUTPUT"
          for name in controller agent; do
            digest=$(cargo xtask tool crane digest "$registry/jobset-$name:rs-${GITHUB_REF_NAME#v}")
            cosign sign --yes "$registry/jobset-$name@$digest"
            cosign attest --yes --type spdxjson --predicate dist/jobset-rs.spdx.json "$registry/jobset-$name@$digest"
            echo "$name=$digest" >> "$GITHUB_OUTPUT"
          done
          sed -i "s|repository: jobset-controller|repository: $registry/jobset-controller|" deploy/chart/values.yaml
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.images.outputs.registry }}/jobset-controller
          subject-digest: ${{ steps.images.outputs.controller }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.images.outputs.registry }}/jobset-agent
          subject-digest: ${{ steps.images.outputs.agent }}
          push-to-registry: true
      - name: Build and sign the binaries, the chart, the CRD and the install file
        run: |
          cargo xtask crd
          cargo xtask tool helm package deploy/chart --destination dist
          cargo xtask plugin linux-amd64 linux-arm64 windows-amd64
          cargo xtask krew "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          cp deploy/install.yaml crds/*.yaml target/x86_64-unknown-linux-gnu/release/kubectl-jobset dist/
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          for file in dist/* SHA256SUMS; do
            cosign sign-blob --yes --bundle "$file.sigstore.json" "$file"
          done
      - uses: actions/attest-build-provenance@v3
        with: {subject-checksums: SHA256SUMS}
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS SHA256SUMS.sigstore.json
