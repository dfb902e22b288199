name: m2m
description: Name what an upstream range breaks in this repository, and keep one pull request that advances to it
branding:
  icon: git-pull-request
  color: blue

inputs:
  command:
    description: One of deps, downstreams, analyze, check, describe, fix and advance
    default: analyze
  to:
    description: The upstream SHA, tag or branch to go to, or latest, or safe
    default: ""
  args:
    description: More options, separated by spaces or line ends, such as --no-tests --pr
    default: ""
  token:
    description: The token for --pr, with which deps and downstreams comment on the pull request. Without it, m2m gets none
    default: ""
  fail-on-break:
    description: Whether a break or a new test failure fails the step
    default: "true"
  python-version:
    description: The Python that runs m2m. If it is empty or cannot be set up, the runner's own is used
    default: "3.12"
  working-directory:
    description: Where the repository is checked out
    default: .

outputs:
  result:
    description: verified, broken, unfinished or untested, or passed after deps --test
    value: ${{ steps.run.outputs.result }}
  verified:
    description: true only if tests ran to the end on every lane, with no break and no new failure
    value: ${{ steps.run.outputs.verified }}
  from:
    description: The upstream commit at the old end of the range
    value: ${{ steps.run.outputs.from }}
  to:
    description: The upstream commit at the new end of the range
    value: ${{ steps.run.outputs.to }}
  commits:
    description: The number of commits in the range
    value: ${{ steps.run.outputs.commits }}
  breaks:
    description: The number of uses that the range breaks
    value: ${{ steps.run.outputs.breaks }}
  new-failures:
    description: The number of tests that newly fail
    value: ${{ steps.run.outputs.new-failures }}
  pr-number:
    description: The pull request's number, after --pr
    value: ${{ steps.run.outputs.pr-number }}
  pr-url:
    description: The pull request's address, after --pr
    value: ${{ steps.run.outputs.pr-url }}
  report:
    description: The path of the JSON report
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      id: python
      if: inputs.python-version != ''
      continue-on-error: true # it has no build for many self-hosted systems, which then use their own
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false # the caller's own Python stays first on the PATH
    - name: Check git
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        command -v git > /dev/null || { echo "::error::m2m needs git. Install it on this runner or in its container."; exit 1; }
        top=$(pwd -P)
        while [ -n "$top" ] && [ ! -e "$top/.git" ]; do top=${top%/*}; done
        # In a container, another user owns the checkout.
        git rev-parse --git-dir &> /dev/null || git config --global --add safe.directory "${top:-$PWD}"
    - name: Install m2m
      shell: bash
      env:
        SET_UP: ${{ steps.python.outputs.python-path }}
        WANTED: ${{ inputs.python-version || '3' }}
      run: |
        launch=(env)
        fits() { "${launch[@]}" "$@" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; }
        libraries="LD_LIBRARY_PATH=${SET_UP%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        if [ -n "$SET_UP" ] && fits "$SET_UP"; then python=$SET_UP
        elif fits "python$WANTED"; then python=python$WANTED
        elif [ -n "$SET_UP" ] && fits "$libraries" "$SET_UP"; then python=$SET_UP launch+=("$libraries")
        elif fits python3; then python=python3
        else echo "::error::m2m needs Python 3.11 or later, with venv. Put one on this runner's PATH."; exit 1
        fi
        "${launch[@]}" "$python" -I -m venv "$RUNNER_TEMP/m2m"
        "${launch[@]}" "$RUNNER_TEMP/m2m/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
        mkdir -p "$RUNNER_TEMP/m2m/path"
        printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launch[@]}" "$RUNNER_TEMP/m2m/bin/m2m")" > "$RUNNER_TEMP/m2m/path/m2m"
        chmod +x "$RUNNER_TEMP/m2m/path/m2m"
    - name: Run m2m
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        TO: ${{ inputs.to }}
        ARGS: ${{ inputs.args }}
        FAIL_ON_BREAK: ${{ inputs.fail-on-break }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PR: ${{ github.event.pull_request.number }}
        BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        m2m="$RUNNER_TEMP/m2m/path/m2m"
        report="$(mktemp -d "$RUNNER_TEMP/report.XXXXXX")/report.json"
        read -ra args <<< "${ARGS//$'\n'/ }"
        if [ "$COMMAND" = deps ] || [ "$COMMAND" = downstreams ]; then
          if [ -n "$GITHUB_TOKEN" ] && [[ " ${args[*]} " == *" --test "* ]]; then
            echo "::error::--test runs the pull request's code, so it takes no token. Comment from another job."
            exit 2
          fi
          # The pull request's own values come first, so that args can override them.
          [ "$COMMAND" = deps ] && start=--base || start=--from
          args=(${BASE:+"$start=$BASE"} ${PR:+${GITHUB_TOKEN:+"--pr=$PR"}} "${args[@]}")
        fi
        code=0
        "$m2m" "$COMMAND" ${TO:+"--to=$TO"} "${args[@]}" --format json > "$report" || code=$?
        if [ -s "$report" ]; then
          echo "report=$report" >> "$GITHUB_OUTPUT"
          "$m2m" ci report "$report"
        fi
        if [ "$code" != 1 ] || [ "$FAIL_ON_BREAK" != false ] || [ ! -s "$report" ]; then
          exit "$code"
        fi
