# Finds faults before anyone reports them: reads the day's releases, trains each, and publishes the database.
name: Sweep new releases

on:
  schedule:
    - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: sweep

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    env:
      BRANCH: sweep-database
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ftenv
          key: wheels-${{ github.run_id }}
          restore-keys: wheels-
      - name: Go on from the sweeps that are not merged yet
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          if git switch "$BRANCH"; then
            git merge --no-edit --strategy-option theirs "$GITHUB_SHA"
          else
            git switch --create "$BRANCH"
          fi
      - name: Make room for torch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Read new releases
        run: make refresh
      - name: Train them, and bisect what changed
        id: sweep
        # A failure that no rule knows is the very thing to propose.
        continue-on-error: true
        shell: bash
        run: make --silent sweep | tee "$RUNNER_TEMP/sweep.txt"
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add matrices
          git diff --cached --quiet && exit 0
          git commit --message "Sweep new releases"
          git push origin "$BRANCH"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr comment "$BRANCH" --body-file "$RUNNER_TEMP/sweep.txt"
          else
            gh pr create --head "$BRANCH" --title "Sweep new releases" --body-file "$RUNNER_TEMP/sweep.txt"
          fi
      - name: Publish the database for ftenv update --from
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          .devenv/bin/ftenv matrix pack matrices -o ftenv-database.zip
          sha256sum ftenv-database.zip >ftenv-database.zip.sha256
          if ! gh release view database >/dev/null; then
            gh release create database --prerelease --title "The newest database" --notes "For ftenv update --from."
          fi
          gh release upload database ftenv-database.zip ftenv-database.zip.sha256 --clobber
      - name: Fail if the sweep found something new
        if: steps.sweep.outcome != 'success'
        run: exit 1
