"""Runs a command for `etl record`, and captures its log and console without changing how it behaves.

    etl record (the recorder)       recording.py, with a log for the command: command.log
    ├─ the command                  Terraform itself, or a script or Terragrunt
    │  └─ `terraform`, our shim     shims.py and call.py, with a log for each call: call-*.log
    │     └─ the real Terraform
    └─ the storing process          cli/record_storing.py, which masks those logs and stores them

"The tool" is Terraform or OpenTofu. A "call" is an invocation of it that the command makes through a shim.
Nothing here imports more than the standard library, so that a shim starts quickly.
"""
