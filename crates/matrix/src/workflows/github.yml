# Written by `rocsmith matrix export github`.
name: matrix

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  ROCSMITH_CACHE: .cache/rocsmith

jobs:
  shard:
    runs-on: ubuntu-latest
    container:
      image: "<image>"
      # Otherwise a container cannot make the namespaces of the sandbox.
      options: --privileged
    strategy:
      fail-fast: false
      matrix:
        shard: [<list>]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache/restore@v4
        with:
          path: .cache/rocsmith
          key: rocsmith-${{ matrix.shard }}-of-<count>-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rocsmith-${{ matrix.shard }}-of-<count>-
      - name: Build the cells
        # A job is ended after 360 minutes. This leaves time to save the cache, from which the next run goes on.
        timeout-minutes: 330
        env:
          SHARD: ${{ matrix.shard }}
          SINCE: ${{ github.event.pull_request.base.sha }}
        run: |
          git config --global --add safe.directory "$PWD"
          <command> matrix run --file=<file> --shard "$SHARD/<count>" ${SINCE:+--changed-since "$SINCE"}
      - name: Trim the cache
        if: ${{ !cancelled() }}
        run: |
          rm -rf .cache/rocsmith/v1/layers .cache/rocsmith/v1/sysroots
          <command> cache gc --max-size <cache>
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .cache/rocsmith
          key: rocsmith-${{ matrix.shard }}-of-<count>-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: dist
          overwrite: true

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: "<image>"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: dist
      - name: Merge the shards
        run: |
          <command> report --matrix dist --out report
          cat report/matrix.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
          overwrite: true
