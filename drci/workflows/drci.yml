# Keeps drci's comment on each pull request current. It never checks out or runs a pull request's code.
name: drci

on:
  workflow_run:
    workflows: [CI] # FILL IN: the names of the workflows that run on pull requests, and never this one
    types: [completed]
  issue_comment:
    types: [created]
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  drci:
    # Trunk's runs and drci's own start nothing, nor do comments that cannot hold a command.
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
      || startsWith(github.event.workflow_run.event, 'pull_request')
      || github.event.workflow_run.event == 'merge_group'
      || (github.event.workflow_run.event == 'push'
      && github.event.workflow_run.head_branch != github.event.repository.default_branch)
      || (github.event.issue.pull_request && github.event.comment.user.type != 'Bot'
      && (contains(github.event.comment.body, '/drci') || contains(github.event.comment.body, '@drci')))
    concurrency: drci # one at a time, since each hands its database to the next
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # to rerun jobs and start benchmarks; `read` is enough without them
      checks: read # `write` for the check run
      contents: read
      issues: write # for reactions, and for issues about breaks and flakes
      pull-requests: write
      statuses: read
    env:
      DRCI_SWEEP__INTERVAL_MINUTES: "60" # as in the schedule
      DRCI_SWEEP__THRIFTY: "true" # the events above bring the news, so a sweep need not ask about every pull request
    steps:
      # The cache only saves requests. If this repository requires it, pin both of its steps to a SHA.
      - id: restore
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/drci-data
          key: drci-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: drci-
      - uses: OWNER/drci@COMMIT # FILL IN: the repository that holds drci's source, and a commit of it
        # with:
        #   config: .github/drci.yaml
      - if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/drci-data
          key: ${{ steps.restore.outputs.cache-primary-key }}
