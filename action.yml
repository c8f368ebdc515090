name: Look up a failure
description: >-
  Puts the lesson for a failed step's log into the job's summary, and records the failure.
  Its step never fails.

inputs:
  corpus:
    description: The corpus's Git URL.
    required: true
  log:
    description: The file that holds the failed step's output.
    required: true
  command:
    description: The command that failed, for the record.
    default: ""
  token:
    description: A token for the corpus, if it is private or the failure is to be sent there.
    default: ""

runs:
  using: composite
  steps:
    - name: Look up the failure
      shell: bash
      env:
        CORPUS: ${{ inputs.corpus }}
        LOG: ${{ inputs.log }}
        FAILED: ${{ inputs.command }}
        TOKEN: ${{ inputs.token }}
      run: |
        tool="${RUNNER_TEMP:-/tmp}/lessons-tool"
        export PATH="$PATH:$tool/bin" LESSONS_TOKEN="${TOKEN:-${LESSONS_TOKEN:-}}"
        [ -z "$TOKEN" ] || export LESSONS_TOKEN_HOST="$CORPUS"
        # The job's own Python may be too old, or lack venv, while another on the runner will do.
        make_venv() {
          local IFS=$'\n' cache="${RUNNER_TOOL_CACHE:-/opt/hostedtoolcache}"
          for python in $(type -ap python3 python3.{11..14}) "$cache"/Python/3.*/*/bin/python3; do
            "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' &&
              "$python" -I -m venv --clear "$tool" && return
          done > /dev/null 2>&1
        }
        if [ ! -r "$LOG" ]; then
          echo "lessons: the log cannot be read. Have the step write it, with: 2>&1 | tee FILE"
        elif command -v lessons > /dev/null ||
          { make_venv && "$tool/bin/pip" install --quiet "$GITHUB_ACTION_PATH"; }
        then
          lessons hook ci --corpus "$CORPUS" ${FAILED:+--command "$FAILED"} < "$LOG" || true
        else
          echo "lessons: the tool could not be installed. It needs Python 3.11 or later, with venv."
        fi
