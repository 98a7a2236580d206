name: drci
description: Tells the author of a pull request which CI failures are theirs.
branding:
  icon: activity
  color: green

inputs:
  token:
    description: The token that drci reads CI and writes comments with.
    default: ${{ github.token }}
  config:
    description: The path of a config file on the default branch. Without one, every setting has its default.
    default: ""
  python:
    description: The interpreter to install drci with, which must be Python 3.11 or later.
    default: python3

# No step uses another action, so a repository that requires pinned actions has only this one to pin.
# The database is in $RUNNER_TEMP/drci-data, which the calling workflow restores and saves.
runs:
  using: composite
  steps:
    - name: Fetch the config from the default branch
      if: inputs.config != ''
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        rm -rf drci-default-branch
        # shellcheck disable=SC2016  # git's own shell reads the token, so that it is in no command line or file
        git -c credential.helper= -c credential.helper='!echo username=x-access-token; echo "password=$GITHUB_TOKEN" #' \
          clone --quiet --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" drci-default-branch

    - name: Install drci
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv drci-venv
        drci-venv/bin/pip install --quiet --no-compile --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Poll
      shell: bash
      working-directory: ${{ runner.temp }} # where no checkout can have left a config.yaml
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        CONFIG: ${{ inputs.config }}
        HEAD_SHA: ${{ github.event.workflow_run.head_sha || github.event.check_suite.head_sha || github.event.sha }}
      run: |
        options=(--repo "$GITHUB_REPOSITORY")
        if [ -n "$CONFIG" ]; then
          options+=(--config "$RUNNER_TEMP/drci-default-branch/$CONFIG")
        fi
        poll() { XDG_DATA_HOME="$RUNNER_TEMP/drci-data" drci-venv/bin/drci poll "${options[@]}" "$@"; }
        case "$GITHUB_EVENT_NAME" in
          workflow_run) options+=(--quick --sha "$HEAD_SHA") ;;
          issue_comment) options+=(--quick) ;;
          status | check_suite) # another service's result is in no list of runs, so its commit is read in any case
            poll --sha "$HEAD_SHA"
            options+=(--quick)
            ;;
        esac
        poll --wait 20
