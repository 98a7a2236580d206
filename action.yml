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

runs:
  using: composite
  steps:
    - name: Fetch the config from the default branch
      if: inputs.config != ''
      uses: actions/checkout@v5
      with:
        ref: refs/heads/${{ github.event.repository.default_branch }}
        path: .drci-default-branch
        token: ${{ inputs.token }}
        persist-credentials: false

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install drci
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv drci-venv
        drci-venv/bin/pip install --quiet --no-compile --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - id: restore
      name: Restore the database
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/drci-data
        key: drci-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: drci-

    - name: Poll
      shell: bash
      working-directory: ${{ runner.temp }} # where no checkout can have left a config.yaml
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        CONFIG: ${{ inputs.config }}
        HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
      run: |
        options=(--repo "$GITHUB_REPOSITORY")
        if [ -n "$CONFIG" ]; then
          options+=(--config "$GITHUB_WORKSPACE/.drci-default-branch/$CONFIG")
        fi
        case "$GITHUB_EVENT_NAME" in
          workflow_run) options+=(--quick --sha "$HEAD_SHA") ;;
          issue_comment) options+=(--quick) ;;
        esac
        XDG_DATA_HOME="$RUNNER_TEMP/drci-data" drci-venv/bin/drci poll "${options[@]}"

    - name: Save the database
      if: always() && steps.restore.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/drci-data
        key: ${{ steps.restore.outputs.cache-primary-key }}
