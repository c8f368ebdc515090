# Runs the checks of `lessons review show` on each pull request. The runner needs git and
# Python 3.11 or later.
name: Check lessons

on:
  pull_request:
    branches: ["main"]

permissions:
  contents: read

concurrency:
  group: lessons-check-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    name: Check lessons
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      BASE_SHA: ${{ github.event.pull_request.base.sha }}
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
    steps:
      # Only the base is checked out, so a proposal chooses neither the tool nor its settings.
      - name: Fetch the base and the proposal
        env:
          FETCH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          # The token stays in this step's environment: it is in no argument and no file.
          # shellcheck disable=SC2016
          helper='!f() { printf "username=x-access-token\npassword=%s\n" "$FETCH_TOKEN"; }; f'
          as_reader() { git -c credential.helper= -c "credential.helper=$helper" "$@"; }
          as_reader clone --quiet "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" .
          as_reader fetch --quiet origin "refs/pull/$NUMBER/head"
          git checkout --quiet -B main "$BASE_SHA"
      - name: Install lessons
        run: |
          setting='import tomllib
          with open("lessons.toml", encoding="utf-8-sig") as file:
              print(tomllib.loads(file.read()).get("install", "").strip())'
          source=$(python3 -I -c "$setting")
          case "$source" in
            *://* | . | ./* | /*) ;;
            *)
              echo "::error::Set install in lessons.toml on main to a Git URL, a wheel's" \
                "URL or a path that starts with ./ (the tool is on no package index)."
              exit 1
              ;;
          esac
          python3 -I -m venv "$RUNNER_TEMP/lessons"
          "$RUNNER_TEMP/lessons/bin/pip" install --quiet -- "$source"
      - name: Check the proposal
        run: |
          "$RUNNER_TEMP/lessons/bin/lessons" review check --base "$BASE_SHA" --head "$HEAD_SHA"
