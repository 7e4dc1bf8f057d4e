"""What these tests need of the machine."""

import os
import shutil
import subprocess

import pytest


def need(programs, *namespaces):
    """Skip, or in CI fail, without these programs or the right to make these namespaces."""
    lack = pytest.fail if os.environ.get("HPCFS_CLUSTER_TESTS") == "required" else pytest.skip
    search = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if missing := [name for name in programs.split() if not shutil.which(name, path=search)]:
        lack(f"needs {', '.join(missing)} (on Debian: slurm-wlm munge iproute2 util-linux)")
    if subprocess.run(["unshare", *namespaces, "true"], capture_output=True).returncode:
        lack("needs root, to run in namespaces of its own")
