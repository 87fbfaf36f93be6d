name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  ci:
    uses: ./.github/workflows/ci.yml
  release:
    needs: ci
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Push the images to the repository's own registry
        run: |
          registry="ghcr.io/${GITHUB_REPOSITORY,,}"
          cargo xtask tool crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          cargo xtask image --push "$registry"
          sed -i "s|repository: jobset-controller|repository: $registry/jobset-controller|" deploy/chart/values.yaml
      - name: Publish the binaries, the chart and the install file
        run: |
          cargo xtask crd
          cargo xtask tool helm package deploy/chart --destination dist
          cargo build --release --locked -p kubectl-jobset
          cp deploy/install.yaml target/release/kubectl-jobset dist/
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS
