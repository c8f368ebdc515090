name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    name: Test and lint
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - name: Check out
        env:
          FETCH_TOKEN: ${{ github.token }}
        run: |
          # shellcheck disable=SC2016
          helper='!f() { printf "username=x-access-token\npassword=%s\n" "$FETCH_TOKEN"; }; f'
          git init --quiet .
          git -c credential.helper= -c "credential.helper=$helper" \
            fetch --quiet "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "$GITHUB_SHA"
          git checkout --quiet FETCH_HEAD
      - name: Install micromamba with the runner's conda
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/mamba" \
            --override-channels --channel conda-forge micromamba
          sudo install "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/
      - name: Test and lint
        run: .ci/run
