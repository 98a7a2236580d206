# drci's settings. Every line is optional, and those not commented out are the defaults.
# docs/configuration.md lists them all.
# `drci serve` and `drci poll` read ./config.yaml; other commands need --config or DRCI_CONFIG.
# Keep secrets in the environment: GITHUB_TOKEN, DRCI_GITHUB__WEBHOOK_SECRET, DRCI_SERVICE__PASSWORD,
# DRCI_ISSUES__WEBHOOK_URL.

repositories:
  # - octo/widgets
  # - name: pytorch/rl  # a repository can override the sections from `history` down
  #   comment:
  #     rebase_branch: viable/strict
  #     links:
  #       - title: See artifacts and rendered test results
  #         url: https://hud.pytorch.org/pr/{owner}/{repo}/{pr}
  #       - title: Preview the docs built from this PR
  #         url: https://docs-preview.pytorch.org/{owner}/{repo}/{pr}/index.html
  #     note: Links to docs show an error until the docs build has finished.

github:
  # earlier_logins: ["github-actions[bot]"]  # adopt the comments and issues of drci's previous account

sweep:
  interval_minutes: 15
  active_days: 14

service:
  port: 8080
  # public_url: https://drci.example.org  # comments then link to the dashboard

history:
  days: 45
  budget: 160  # requests that one PR may spend on history

triage:
  # ignore: ["Labeler / *"]
  # never_excuse: ["Lint / *"]
  # unstable: ["*nightly*"]
  # flaky_rules:
  #   - name: windows
  #     captures: ["PermissionError: .*being used by another process"]
  #     expires: 2027-06-30

logs:
  rules:
    # - name: schema-check
    #   pattern: '^SCHEMA MISMATCH (?P<file>\S+): (?P<message>.+)'

rerun:
  enabled: false  # rerun the jobs whose failures are in doubt

issues:  # docs/trunk.md
  breaks: false
  flaky: false

check_run:  # docs/merging.md
  enabled: false
  conclusive: false  # pass or fail, so that a branch can require the check

revert:
  enabled: false  # open a PR that reverts the commit that broke the trunk

bench:  # docs/benchmarks.md
  # runners: {cpu: ubuntu-latest, cuda: [self-hosted, gpu]}
