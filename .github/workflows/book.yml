name: Check and publish

on:
  push:
    branches-ignore: [gh-pages]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    outputs:
      publish: ${{ steps.edition.outcome == 'success' }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - run: bash .ci/run
      - name: Build the edition to publish
        id: edition
        if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
        run: make pdf
        env:
          EDITION: ${{ vars.EDITION || 'full' }}
          # Colab can open notebooks only from a public repository.
          BOOK_COLAB_REPOSITORY: ${{ github.event.repository.visibility == 'public' && github.repository || '' }}
      - uses: actions/upload-pages-artifact@v5
        if: steps.edition.outcome == 'success'
        with:
          path: _build/html

  publish:
    needs: check
    if: needs.check.outputs.publish == 'true'
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      contents: write
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v5
        id: deployment
      - uses: actions/download-artifact@v8
        with:
          name: github-pages
      # Colab opens notebooks from a branch, not from a site. The branch has one commit,
      # so that no earlier edition's solutions stay in its history.
      - name: Replace the gh-pages branch with the notebooks for Colab
        env:
          TOKEN: ${{ github.token }}
        run: |
          tar --extract --file artifact.tar
          git init --initial-branch gh-pages
          if [ -d colab ]; then git add colab; fi
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --quiet --allow-empty --message "Publish $GITHUB_SHA"
          git push --force "https://x-access-token:$TOKEN@github.com/$GITHUB_REPOSITORY" gh-pages
