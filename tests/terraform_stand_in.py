"""Stands in for `terraform` on PATH. It logs by the real clock, and holds its log open as Terraform does.

Its one resource is named after its folder. Words after the command say what happens while that is being created:
`fail`, `hang`, `meet=N` (wait until N are at work), and `call=PROGRAM` (a provisioner runs `PROGRAM output`).
"""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

command, *words = sys.argv[1:]
steps = dict(word.partition("=")[::2] for word in words)
address = f"acme_app.{Path.cwd().name}"
file = os.open(os.environ.get("TF_LOG_PATH", os.devnull), os.O_RDWR | os.O_CREAT | os.O_APPEND)


def log(text, level="TRACE"):
    os.write(file, f"{datetime.now(UTC).isoformat(timespec='milliseconds')[:-6]}Z [{level}] {text}\n".encode())


def say(text):
    print(text, flush=True)


log("Terraform version: 1.9.8", "INFO")
log("CLI args: []string{" + ", ".join(f'"{word}"' for word in ["terraform", *sys.argv[1:]]) + "}", "INFO")
if command == "show":
    say(f"  # {address} will be created")
if command in ("output", "show", "state"):
    print("correct horse battery", end="" if "-raw" in steps else "\n")
    sys.exit(0)
if command == "plan":
    say(f"Terraform will perform the following actions:\n\n  # {address} will be created\n")
    say("Plan: 1 to add, 0 to change, 0 to destroy.\n")
    say("Note: You didn't use the -out option to save this plan, so Terraform can't")
    sys.exit(2 if "-detailed-exitcode" in steps else 0)

log("Starting graph walk: walkApply", "DEBUG")
log(f'vertex "{address}": starting visit (*terraform.NodeApplyableResourceInstance)')
say(f"{address}: Creating...")
log(f"{address}: applying the planned Create change", "DEBUG")
log("provider is configured with password=hunter2", "DEBUG")
if "meet" in steps:
    Path("at-work").touch()
    while len(list(Path("..").glob("*/at-work"))) < int(steps["meet"]):
        time.sleep(0.02)
    time.sleep(0.2)
if "call" in steps:
    time.sleep(0.2)
    subprocess.run([steps["call"], "output"], stdout=subprocess.DEVNULL, check=True)
if "hang" in steps:
    Path("at-work").write_text(str(os.getpid()))
    time.sleep(60)
if "fail" in steps:
    log(f'vertex "{address}" error: quota exceeded', "ERROR")
    log(f'vertex "{address}": visit complete, with errors')
    where = f'  with {address},\n  on main.tf line 5, in resource "acme_app" "{Path.cwd().name}":'
    error = f'\nError: quota exceeded\n\n{where}\n   5: resource "acme_app" "x" {{\n\nAsk for more.\n'
    time.sleep(0.1)  # Stdout and stderr are two pipes, which keep no order between writes of the same moment.
    os.write(2, error.encode())  # In one piece, as Terraform writes it.
    sys.exit(1)
log(f'vertex "{address}": visit complete')
say(f"{address}: Creation complete after 0s [id=1]\n\nApply complete! Resources: 1 added, 0 changed, 0 destroyed.")
