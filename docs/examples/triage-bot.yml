# Replies to each new issue with what `etl triage` finds in it. Copy this file to .github/workflows/, and set the
# repository variable ETL_PACKAGE to what pip should install, such as git+https://HOST/OWNER/REPOSITORY@TAG.
# Then run it once by hand, to fill its store.
#
# The secret ETL_TOKEN is optional: a member's token that may read the issues. With it, the bot knows the organisation's
# private members as maintainers, and can read more than a few gists an hour.
#
# Text from an issue only ever passes through files: no expression puts it into a script.
name: Triage

on:
  issues:
    types: [opened]
  schedule:
    - cron: "17 4 * * *" # GitHub drops a cache that goes unused for a week.
  workflow_dispatch:

permissions:
  issues: write

jobs:
  triage:
    runs-on: ubuntu-latest
    env:
      ETL_STORE: tracker/store
      ETL_GRACE_HOURS: "0"
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install etl
        env:
          ETL_PACKAGE: ${{ vars.ETL_PACKAGE }}
        run: pip install "$ETL_PACKAGE"

      # Each run starts from the latest store and saves its own. Another release of etl starts afresh.
      - uses: actions/cache@v4
        with:
          path: tracker
          key: triage-${{ vars.ETL_PACKAGE }}-${{ github.run_id }}
          restore-keys: triage-${{ vars.ETL_PACKAGE }}-

      # Neither an issue that cannot be read nor a long wait may stop the reply. The next run goes on from there.
      - name: Update the store
        env:
          GH_TOKEN: ${{ secrets.ETL_TOKEN || github.token }}
          GH_ENTERPRISE_TOKEN: ${{ secrets.ETL_TOKEN || github.token }}
        run: |
          if [ "$GITHUB_EVENT_NAME" = issues ]; then limit=10m; else limit=5h; fi
          timeout --signal=INT "$limit" etl ingest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ||
            echo "::warning::The store is not up to date."

      - name: Reply
        if: github.event_name == 'issues'
        timeout-minutes: 20
        env:
          GH_TOKEN: ${{ secrets.ETL_TOKEN || github.token }}
          GH_ENTERPRISE_TOKEN: ${{ secrets.ETL_TOKEN || github.token }}
          BOT_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.issue.number }}
        run: |
          issue=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/issues/$NUMBER
          # Triage refuses an issue that neither holds a log nor links to one.
          etl triage "$issue" --format json > findings.json || exit 0
          python -c 'import json, sys; sys.exit(not json.load(sys.stdin)["has_findings"])' < findings.json || exit 0
          # Ingest leaves out a comment that starts with this line.
          echo '<!-- etl triage -->' > reply.md
          etl triage "$issue" --format markdown >> reply.md
          GH_TOKEN=$BOT_TOKEN GH_ENTERPRISE_TOKEN=$BOT_TOKEN gh issue comment "$issue" --body-file reply.md
