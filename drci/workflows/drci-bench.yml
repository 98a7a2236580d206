# Times a commit against its base, for drci, which dispatches this workflow and reads its artifact.
# It runs a pull request's code. Give it no secret, cache or cloud credential, and use runners that are thrown away.
name: drci bench

# drci finds its runs by this title, so leave it as it is.
run-name: "Benchmark ${{ inputs.head }} against ${{ inputs.base }} on ${{ inputs.device }}: ${{ inputs.ticket }}"

env:
  # FILL IN: where drci comes from, as git+https://HOST/OWNER/drci@COMMIT or a path such as ./tools/drci
  DRCI_SOURCE: ""
  # Your pytest-benchmark suite. Both sides run the default branch's copy.
  SUITE: benchmarks
  # Files of the suite to leave out, with spaces between them, such as: test_llm.py slow/*
  IGNORE: ""
  # What the suite needs besides your project, as arguments of pip install, such as: -r benchmarks/requirements.txt tqdm
  REQUIREMENTS: ""
  # Builds compiled code in place. It runs in each side's folder; leave it empty if there is nothing to build.
  BUILD: if [ -f setup.py ]; then python setup.py build_ext --inplace; fi

on:
  workflow_dispatch:
    inputs:
      # The image that each device's job runs in, such as nvidia/cuda:12.8.1-devel-ubuntu22.04. With none, it runs on the
      # runner itself. These are inputs, which drci never sets, because a job's container cannot read `env`.
      cpu_container: {default: "", description: The image for cpu}
      cuda_container: {default: "", description: The image for cuda}
      base:
        description: The baseline's full SHA
        required: true
      head:
        description: The full SHA of the commit to time
        required: true
      device:
        description: cpu or cuda
        default: cpu
      runner:
        description: The runner's labels, as JSON
        default: '["ubuntu-latest"]'
      threshold:
        description: The smallest change worth reporting
        default: "0.03"
      only:
        description: The benchmarks to time, one whole name a line; all, if empty
        default: ""
      ticket:
        description: Tells this run from others
        default: by hand

permissions:
  contents: read

# Without this, the code under test could write to the default branch's cache.
# Only github.com has this key, and actionlint 1.7 does not know it yet.
cache-mode: none

defaults:
  run:
    shell: bash

jobs:
  bench:
    runs-on: ${{ fromJSON(inputs.runner) }}
    container:
      image: ${{ inputs[format('{0}_container', inputs.device)] }} # zizmor: ignore[unpinned-images] set above
      options: --shm-size=8g ${{ inputs.device == 'cuda' && '--gpus all' || '' }}
    timeout-minutes: 180
    steps:
      - name: Check the settings and inputs
        env:
          BASE: ${{ inputs.base }}
          HEAD: ${{ inputs.head }}
        run: |
          if [[ ! $DRCI_SOURCE =~ ^(git\+|\.|/) ]]; then
            echo "::error::Set DRCI_SOURCE, at the top of this workflow, to drci's git URL or path."
            exit 1
          fi
          if [[ ! "$BASE $HEAD" =~ ^[0-9a-f]{40}\ [0-9a-f]{40}$ ]]; then
            echo "::error::Give base and head as full SHAs, since a branch can move."
            exit 1
          fi

      - name: Give the container git and a compiler
        if: job.container.id
        run: |
          if ! command -v git || ! command -v g++; then
            apt-get update
            DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates g++ git
          fi
          git config --global --add safe.directory '*'

      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          path: trunk
          persist-credentials: false
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          ref: ${{ inputs.base }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          ref: ${{ inputs.head }}
          path: head
          persist-credentials: false
      - uses: actions/setup-python@v6 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          python-version: "3.12"

      - name: Install drci, and what the build and the suite need
        working-directory: trunk
        run: |
          python -m pip install "$DRCI_SOURCE"
          python -m pip install setuptools setuptools-scm wheel cmake ninja "pybind11[global]"
          read -ra requirements <<<"$REQUIREMENTS"
          python -m pip install pytest pytest-benchmark "${requirements[@]}"
          python -m pip install .

      - name: Build and time both sides
        working-directory: trunk
        env:
          DEVICE: ${{ inputs.device }}
          THRESHOLD: ${{ inputs.threshold }}
          ONLY: ${{ inputs.only }}
          TICKET: ${{ inputs.ticket }}
        run: |
          mapfile -t names < <(printf %s "$ONLY")
          read -ra ignored <<<"$IGNORE"
          flags=("${names[@]/#/--only=}" "${ignored[@]/#/--ignore=}")
          # The trunk's history needs every benchmark. A pull request needs only those that run the code it changes.
          if [[ $TICKET =~ ^(trunk|drift) ]]; then flags+=(--all); fi
          drci bench run ../base ../head --suite "$PWD/$SUITE" --out ../results --setup "$BUILD" \
            --device "$DEVICE" --threshold "$THRESHOLD" "${flags[@]}"

      - uses: actions/upload-artifact@v6 # zizmor: ignore[unpinned-uses] only GitHub can move the tag of its own action
        with:
          name: drci-bench
          path: |
            results/base
            results/head
          if-no-files-found: error
          overwrite: true
