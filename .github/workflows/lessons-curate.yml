# Turns the journal into proposals once a day. The runner needs git and Python 3.11 or later.
# In a public repository GitHub stops the schedule after 60 days without activity. To start it
# again, enable the workflow under Actions.
name: Curate lessons

on:
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: read
  pull-requests: read

concurrency:
  group: lessons-curate

jobs:
  curate:
    name: Curate lessons
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - name: Clone the corpus
        env:
          FETCH_TOKEN: ${{ github.token }}
        run: |
          # The token stays in this step's environment: it is in no argument and no file.
          # shellcheck disable=SC2016
          helper='!f() { printf "username=x-access-token\npassword=%s\n" "$FETCH_TOKEN"; }; f'
          as_reader() { git -c credential.helper= -c "credential.helper=$helper" "$@"; }
          as_reader clone --quiet "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" .
      - name: Install lessons
        run: |
          setting='import glob, tomllib
          with open("lessons.toml", encoding="utf-8-sig") as file:
              named = tomllib.loads(file.read()).get("install", "").strip()
          print(named or max(glob.glob("./.github/lessonbook-*.whl"), default=""))'
          source=$(python3 -I -c "$setting")
          case "$source" in
            *://* | . | ./* | /*) ;;
            *)
              echo "::error::Set install in lessons.toml on main to a Git URL, a wheel's" \
                "URL or a path that starts with ./ (the tool is on no package index)." \
                "Or leave it empty, and run lessons init again to add a copy of the tool."
              exit 1
              ;;
          esac
          python3 -I -m venv "$RUNNER_TEMP/lessons"
          "$RUNNER_TEMP/lessons/bin/pip" install --quiet -- "$source"
      - name: Curate
        env:
          # Not the workflow's own token: checks do not run unattended on what that one opens.
          LESSONS_TOKEN: ${{ secrets.LESSONS_TOKEN }}
          READ_TOKEN: ${{ github.token }}
          # Who signs the proposals off.
          CURATOR_NAME: lessons curator
          CURATOR_EMAIL: "maintainers@users.noreply.lessons.example"
        run: |
          git config user.name "$CURATOR_NAME"
          git config user.email "$CURATOR_EMAIL"
          if [ -n "$LESSONS_TOKEN" ]; then
            "$RUNNER_TEMP/lessons/bin/lessons" curate
          else
            echo "::notice::This run only shows what it would propose. To have it propose, add" \
              "the repository secret LESSONS_TOKEN: a token that can push branches and open pull" \
              "requests. It must not be a maintainer's, which could publish without review."
            LESSONS_TOKEN=$READ_TOKEN "$RUNNER_TEMP/lessons/bin/lessons" curate --dry-run
          fi
