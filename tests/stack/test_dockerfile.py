"""The Dockerfile's own steps, run in a temporary root, with this machine's Python as the base image."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import httpx
import pytest

from tests.support.servers import ROOT, free_port, wait_until


def instructions(root):
    """Each instruction and its argument, with the image's folders moved under `root`."""
    text = (ROOT / "deploy/Dockerfile").read_text()
    text = re.sub(r"(?<![\w/])(/opt|/data|/prometheus|/tmp)\b", rf"{root}\1", text)
    text = text.replace("-o 65534 -g 65534", "")  # Only root can give a folder away.
    return [line.split(" ", 1) for line in text.splitlines() if line and not line.startswith("#")]


def copy(argument):
    *sources, target = shlex.split(argument)
    sent = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    for source in sources:
        assert any(fnmatch(source, pattern) for pattern in sent), f".dockerignore leaves out {source}"
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, target)
        else:
            Path(target).mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, target)


def build(root):
    """The image's environment and its other settings."""
    environment = {"PATH": f"{sys.base_prefix}/bin{os.pathsep}{os.defpath}"}
    image = {}
    for instruction, argument in instructions(root):
        if instruction == "ENV":
            pairs = shlex.split(argument.replace("$PATH", environment["PATH"]))
            environment |= dict(pair.split("=", 1) for pair in pairs)
        elif instruction == "COPY" and not argument.startswith("--from"):
            copy(argument)
        elif instruction == "RUN":
            # The caller's environment says how to reach the packages. Compiling them would double the time.
            subprocess.run(
                argument, shell=True, check=True, env=os.environ | environment | {"PIP_COMPILE": "0"}
            )
        else:
            image[instruction] = argument
    return environment, image


@pytest.mark.slow
def test_the_image_installs_and_serves(tmp_path, broker):
    environment, image = build(tmp_path)
    assert image["USER"] == "65534:65534"
    shutil.rmtree(tmp_path / "opt/source")

    address = f"127.0.0.1:{free_port()}"
    environment |= {"CORRWATCH_LISTEN": address, "CORRWATCH_KAFKA__BROKERS": broker.address}
    command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
    service = subprocess.Popen(command, env=environment, cwd=image["WORKDIR"])
    try:
        wait_until(lambda: httpx.get(f"http://{address}/healthz").is_success, 120)
        for path in ["/", "/metrics", "/runbook"]:
            assert httpx.get(f"http://{address}{path}", timeout=60).is_success
        # Under Compose, Prometheus reaches it by its service's name.
        assert httpx.get(f"http://{address}/metrics", headers={"Host": "corrwatch:9464"}).is_success
    finally:
        service.terminate()
    assert service.wait(60) == 0
    assert any((tmp_path / "data").iterdir())
