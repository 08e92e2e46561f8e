# Plans each stack every night, posts what it would change, and fails if the plan has become slower.
# Copy this file to .github/workflows/, name your stacks below, and set these repository variables:
#   ETL_PACKAGE  what pip should install, such as git+https://HOST/OWNER/REPOSITORY@TAG
#   ETL_LOGS     where the logs are kept, such as s3://acme-ci/logs
#   AWS_ROLE     a role that may plan, and list, read and write there
#   AWS_REGION   the bucket's region
name: Nightly plan

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  plan:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: [net, db]
    defaults:
      run:
        working-directory: stacks/${{ matrix.stack }}
    env:
      ETL_STORE: ${{ github.workspace }}/.etl/store
      LOG: ${{ github.workspace }}/.etl/run.log
      HISTORY: ${{ vars.ETL_LOGS }}/${{ matrix.stack }}/
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # It would hide the exit code of -detailed-exitcode.

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - name: Install etl
        env:
          ETL_PACKAGE: ${{ vars.ETL_PACKAGE }}
        run: pip install "$ETL_PACKAGE"

      - run: terraform init -input=false

      # The limit is on the step, not the job, so that the steps below still run after it.
      - name: Plan
        timeout-minutes: 45
        run: etl record --keep-log "$LOG" -- terraform plan -input=false -lock-timeout=10m

      - name: Upload the log
        if: always() && hashFiles('.etl/run.log') != ''
        run: gzip -c "$LOG" | aws s3 cp - "$HISTORY$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.log.gz"

      - name: Post the changes, the errors, or what the plan was waiting for
        if: always() && hashFiles('.etl/run.log') != ''
        run: etl triage "$LOG" --format markdown >> "$GITHUB_STEP_SUMMARY"

      # The history holds tonight's log by now, so it is never empty, and a failure to read it fails the job.
      - name: Gate
        run: |
          etl ingest "$HISTORY"
          etl compare "$LOG" --same folder --fail-over 25% --format markdown >> "$GITHUB_STEP_SUMMARY"
