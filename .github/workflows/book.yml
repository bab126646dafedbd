name: Check and publish

on:
  push:
    branches-ignore: [gh-pages]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: bash .ci/run
      - name: Build the edition to publish
        run: make pdf
        env:
          EDITION: ${{ vars.EDITION || 'full' }}
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: _build/html
          include-hidden-files: true

  publish:
    needs: check
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: site
      # A branch, because Colab opens notebooks only from a repository. It has one
      # commit, so that no earlier edition's solutions stay in its history.
      - name: Replace the gh-pages branch
        env:
          TOKEN: ${{ github.token }}
        run: |
          git init --initial-branch gh-pages
          git add --all
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "Publish $GITHUB_SHA"
          git push --force "https://x-access-token:$TOKEN@github.com/$GITHUB_REPOSITORY" gh-pages
