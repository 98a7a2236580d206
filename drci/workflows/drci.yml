# Keeps drci's comment on each pull request current. It never checks out or runs a pull request's code.
name: drci

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] drci reads logs as data, and runs nothing from the pull request
    workflows: [CI] # FILL IN: the names of the workflows that run on pull requests or the merge queue, and never this one
    types: [completed]
  issue_comment: # zizmor: ignore[dangerous-triggers] no comment reaches a shell, and drci checks its author's permission
    types: [created]
  # As the required check, drci must also hear when another service has finished:
  # status:
  # check_suite: {types: [completed]}
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  drci:
    # The trunk's results and drci's own runs start nothing, nor do comments that cannot hold a command.
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
      || startsWith(github.event.workflow_run.event, 'pull_request')
      || github.event.workflow_run.event == 'merge_group'
      || (github.event.workflow_run.event == 'push'
      && github.event.workflow_run.head_branch != github.event.repository.default_branch)
      || (github.event_name == 'status' && github.event.state != 'pending' && github.event.sha != github.sha)
      || (github.event_name == 'check_suite' && github.event.check_suite.head_sha != github.sha)
      || (github.event.comment.user.type == 'User'
      && (contains(github.event.comment.body, '/drci') || contains(github.event.comment.body, '@drci')))
    concurrency: drci # one at a time, since each hands its database to the next
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # to rerun jobs and start benchmarks; `read` is enough without them
      checks: read # `write` for the check run
      contents: read # `write` for reverts
      issues: write # for reactions, quarantines, and issues about breaks and flakes
      pull-requests: write # for the comment
      statuses: read # for other services' results
    env:
      DRCI_SWEEP__INTERVAL_MINUTES: "60" # as in the schedule
      DRCI_SWEEP__THRIFTY: "true" # the events above bring the news, so a sweep need not ask about every pull request
    steps:
      # The cache only saves requests. If this repository requires it, pin both of its steps to a SHA.
      - id: restore
        uses: actions/cache/restore@v5 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          path: ${{ runner.temp }}/drci-data
          key: drci-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: drci-
      - uses: OWNER/drci@COMMIT # FILL IN: the repository that holds drci's source, and a commit of it
        # with:
        #   config: .github/drci.yaml
      - if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v5 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          path: ${{ runner.temp }}/drci-data
          key: ${{ steps.restore.outputs.cache-primary-key }}
