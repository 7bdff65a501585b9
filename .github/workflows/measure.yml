name: measure

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: measure

jobs:
  measure:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: write
    outputs:
      base: ${{ steps.base.outputs.commit }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Find the code that was measured last
        id: base
        run: echo "commit=$(git log -1 --format=%H -- results)" >> "$GITHUB_OUTPUT"
      - name: Measure the headline cases and write the site
        run: make bench
      - name: Check what is about to be published
        run: .venv/bin/loaderkit check
      - name: Commit the numbers
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add results html
          git commit -m "Store the scheduled results for ${GITHUB_SHA::8}"
          git push
      - uses: actions/upload-pages-artifact@v3
        with:
          path: html

  publish:
    needs: measure
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v4

  regressions:
    needs: measure
    if: needs.measure.outputs.base != github.sha
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Fail on a regression that a second run confirms
        env:
          BASE: ${{ needs.measure.outputs.base }}
        run: make regressions BASE="$BASE"
