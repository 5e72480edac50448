name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: Try the binary
        run: |
          [ "$(target/release/shakedown --version)" = "shakedown ${GITHUB_REF_NAME#v}" ]
          target/release/shakedown run --strict helm-crds-folder/default-flags --cluster control-plane
      - name: Publish it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          archive=shakedown-$GITHUB_REF_NAME-linux-x86_64.tar.gz
          tar --create --gzip --file "$archive" LICENSE -C target/release shakedown
          sha256sum "$archive" >"$archive.sha256"
          gh release create "$GITHUB_REF_NAME" --generate-notes "$archive" "$archive.sha256"
