# Written by `m2m init` from m2m.toml. `m2m init --update-workflow` writes it again.
name: m2m

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      target:
        description: The upstream SHA, tag or branch to advance to, or latest, or safe
        default: "latest"
      all:
        description: Run every test, not only those that the range reaches
        type: boolean
        default: false
  push:
    branches: ["m2m/advance"]

permissions: {}

# A run displaces the one that waits in its group. So pushes have their own, and m2m's pushes yet another.
concurrency:
  group: >-
    m2m${{ github.event_name == 'push' && '-push' || '' }}${{ contains(github.event.head_commit.message, 'M2M-Target:')
    && (github.event.head_commit.committer.email == github.event.head_commit.author.email
    || github.event.head_commit.committer.email == 'noreply@github.com') && '-own' || '' }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  M2M_INSTALL: "."

jobs:
  plan:
    name: Analyze and plan
    # m2m's own push has just been tested. Its committer is its author, or GitHub if that signed it.
    # A commit of m2m's that a person amended has another committer.
    if: >-
      github.event_name != 'push' || !(contains(github.event.head_commit.message, 'M2M-Target:')
      && (github.event.head_commit.committer.email == github.event.head_commit.author.email
      || github.event.head_commit.committer.email == 'noreply@github.com'))
    runs-on: "ubuntu-latest"
    permissions:
      contents: read
      pull-requests: read # to test the fixes that people pushed to the open pull request
    outputs:
      base: ${{ steps.plan.outputs.base }}
      matrix: ${{ steps.plan.outputs.matrix }}
      cells: ${{ steps.plan.outputs.cells }}
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: "main"
          fetch-depth: 0
          persist-credentials: false
      - name: Check git
        run: |
          command -v git > /dev/null || { echo "::error::m2m needs git. Install it on this runner or in its container."; exit 1; }
          # In a container, another user owns the checkout.
          git rev-parse --git-dir &> /dev/null || git config --global --add safe.directory "$(pwd -P)"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        id: python
        continue-on-error: true # it has no build for many self-hosted systems, which then use their own
        with:
          python-version: "3.12"
          update-environment: false # the runner's own Python stays first on the PATH
      - name: Install m2m
        env:
          SET_UP: ${{ steps.python.outputs.python-path }}
          WANTED: "3.12"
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
          "${launch[@]}" "$RUNNER_TEMP/m2m/bin/pip" install --quiet "${M2M_INSTALL:?set it to git+https://HOST/OWNER/m2m@COMMIT}"
          mkdir -p "$RUNNER_TEMP/m2m/path"
          printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launch[@]}" "$RUNNER_TEMP/m2m/bin/m2m")" > "$RUNNER_TEMP/m2m/path/m2m"
          chmod +x "$RUNNER_TEMP/m2m/path/m2m"
          echo "$RUNNER_TEMP/m2m/path" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        id: restore
        if: runner.environment == 'github-hosted' # any other runner keeps the folder
        with:
          path: ~/.cache/m2m
          key: m2m-plan-${{ runner.arch }}-
          restore-keys: m2m-plan-${{ runner.arch }}-
      - name: Plan
        id: plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TARGET: ${{ inputs.target }}
          DEFAULT_TARGET: "latest"
          ALL: ${{ inputs.all && '--all' || '' }}
        run: |
          if [ "$GITHUB_EVENT_NAME" = push ]; then
            TARGET=$(m2m ci anchor "origin/$GITHUB_REF_NAME")
          fi
          m2m test plan --to="${TARGET:-$DEFAULT_TARGET}" ${ALL:+"$ALL"} --pr --out "$RUNNER_TEMP/plan" \
            --format json > "$RUNNER_TEMP/matrix.json" || [ $? = 1 ]
          m2m ci matrix "$RUNNER_TEMP/matrix.json"
          echo "base=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        id: upload
        with:
          name: m2m-plan
          path: ${{ runner.temp }}/plan
          overwrite: true
      - name: Trim the cache
        id: cache
        if: runner.environment == 'github-hosted'
        continue-on-error: true # the cache is then not saved
        run: m2m ci cache
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: >-
          runner.environment == 'github-hosted'
          && !endsWith(steps.restore.outputs.cache-matched-key, steps.cache.outputs.content)
        with:
          path: ~/.cache/m2m
          key: m2m-plan-${{ runner.arch }}-${{ steps.cache.outputs.content }}

  test:
    name: Test ${{ matrix.cell }}
    needs: plan
    if: needs.plan.outputs.cells != '0'
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          fetch-depth: 0
          persist-credentials: false
      - name: Check git
        run: |
          command -v git > /dev/null || { echo "::error::m2m needs git. Install it on this runner or in its container."; exit 1; }
          # In a container, another user owns the checkout.
          git rev-parse --git-dir &> /dev/null || git config --global --add safe.directory "$(pwd -P)"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        id: python
        continue-on-error: true # it has no build for many self-hosted systems, which then use their own
        with:
          python-version: "3.12"
          update-environment: false # the runner's own Python stays first on the PATH
      - name: Install m2m
        env:
          SET_UP: ${{ steps.python.outputs.python-path }}
          WANTED: "3.12"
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
          "${launch[@]}" "$RUNNER_TEMP/m2m/bin/pip" install --quiet "${M2M_INSTALL:?set it to git+https://HOST/OWNER/m2m@COMMIT}"
          mkdir -p "$RUNNER_TEMP/m2m/path"
          printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launch[@]}" "$RUNNER_TEMP/m2m/bin/m2m")" > "$RUNNER_TEMP/m2m/path/m2m"
          chmod +x "$RUNNER_TEMP/m2m/path/m2m"
          echo "$RUNNER_TEMP/m2m/path" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        id: restore
        if: runner.environment == 'github-hosted' # any other runner keeps the folder
        with:
          path: ~/.cache/m2m
          key: m2m-${{ matrix.lane }}-${{ matrix.runner }}-${{ runner.arch }}-
          restore-keys: m2m-${{ matrix.lane }}-${{ matrix.runner }}-${{ runner.arch }}-
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.plan.outputs.artifact }} # by id, so that no test job can swap it
          path: ${{ runner.temp }}/plan
      - name: Run the tests
        id: tests
        env:
          CELL: ${{ matrix.cell }}
        run: m2m test run --plan "$RUNNER_TEMP/plan" --cell "$CELL" --out "$RUNNER_TEMP/results"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: m2m-cell-${{ matrix.cell }}
          path: ${{ runner.temp }}/results
          overwrite: true
      - name: Gather the logs # apart from the results, where a log would be read as one
        if: ${{ !cancelled() && steps.tests.outcome != 'skipped' }}
        run: m2m ci logs "$RUNNER_TEMP/logs" --since "$RUNNER_TEMP/plan"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: m2m-logs-${{ matrix.cell }}
          path: ${{ runner.temp }}/logs
          if-no-files-found: ignore
          overwrite: true
      - name: Trim the cache
        id: cache
        if: runner.environment == 'github-hosted'
        continue-on-error: true # the cache is then not saved
        run: m2m ci cache
      - uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        if: >-
          runner.environment == 'github-hosted'
          && !endsWith(steps.restore.outputs.cache-matched-key, steps.cache.outputs.content)
        with:
          path: ~/.cache/m2m
          key: m2m-${{ matrix.lane }}-${{ matrix.runner }}-${{ runner.arch }}-${{ steps.cache.outputs.content }}

  # The only job that can write. It runs no code of the upstream or of this repository, and restores no cache,
  # since a job that ran such code could have written one.
  publish:
    name: Collect and publish
    needs: [plan, test]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: "ubuntu-latest"
    permissions:
      contents: write # to push the bot's branch
      pull-requests: write # to open and update its pull request
    outputs:
      result: ${{ steps.report.outputs.result }}
      verified: ${{ steps.report.outputs.verified }}
      pr-number: ${{ steps.report.outputs.pr-number }}
      pr-url: ${{ steps.report.outputs.pr-url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ needs.plan.outputs.base }}
          fetch-depth: 0
          persist-credentials: false
      - name: Check git
        run: |
          command -v git > /dev/null || { echo "::error::m2m needs git. Install it on this runner or in its container."; exit 1; }
          # In a container, another user owns the checkout.
          git rev-parse --git-dir &> /dev/null || git config --global --add safe.directory "$(pwd -P)"
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        id: python
        continue-on-error: true # it has no build for many self-hosted systems, which then use their own
        with:
          python-version: "3.12"
          update-environment: false # the runner's own Python stays first on the PATH
      - name: Install m2m
        env:
          SET_UP: ${{ steps.python.outputs.python-path }}
          WANTED: "3.12"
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
          "${launch[@]}" "$RUNNER_TEMP/m2m/bin/pip" install --quiet "${M2M_INSTALL:?set it to git+https://HOST/OWNER/m2m@COMMIT}"
          mkdir -p "$RUNNER_TEMP/m2m/path"
          printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launch[@]}" "$RUNNER_TEMP/m2m/bin/m2m")" > "$RUNNER_TEMP/m2m/path/m2m"
          chmod +x "$RUNNER_TEMP/m2m/path/m2m"
          echo "$RUNNER_TEMP/m2m/path" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.plan.outputs.artifact }} # by id, so that no test job can swap it
          path: ${{ runner.temp }}/plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # a cell without results is reported as not run
        with:
          pattern: m2m-cell-*
          merge-multiple: true
          path: ${{ runner.temp }}/results
      - name: Collect
        id: collect
        run: |
          code=0
          m2m test collect --plan "$RUNNER_TEMP/plan" --out "$RUNNER_TEMP/report" "$RUNNER_TEMP/results" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          [ -f "$RUNNER_TEMP/report/report.json" ] || exit "$code"
      - uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        id: app
        if: vars.M2M_APP_CLIENT_ID != ''
        with:
          client-id: ${{ vars.M2M_APP_CLIENT_ID }}
          private-key: ${{ secrets.M2M_APP_PRIVATE_KEY }}
          permission-contents: write
          permission-pull-requests: write
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token || secrets.M2M_TOKEN || github.token }}
        run: | # exit code 1 means published, with breaks
          m2m publish --out "$RUNNER_TEMP/report" --format json > "$RUNNER_TEMP/published.json" || [ $? = 1 ]
      - name: Write the summary, the annotations and the outputs
        id: report
        if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
        run: m2m ci report "$RUNNER_TEMP/report" --published "$RUNNER_TEMP/published.json"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
        with:
          name: m2m-report
          path: ${{ runner.temp }}/report
          overwrite: true
      - name: Fail if something broke or did not finish
        env:
          CODE: ${{ steps.collect.outputs.code }}
        run: exit "$CODE"
