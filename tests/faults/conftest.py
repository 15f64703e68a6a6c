import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.faults.scene import Scene
from tests.support.components import require, require_program


@pytest.fixture
def scene(kafka, topic, tmp_path):
    """`scene(*markets, **settings)` on the shared broker."""
    return lambda *markets, **settings: Scene(
        tmp_path, kafka, {name: topic() for name in markets}, **settings
    )


@pytest.fixture
def network():
    """Two network namespaces on a bridge: their names, their addresses, and the bridge's."""
    require_program("ip")
    require(os.geteuid() == 0, "network namespaces need root")
    bridge, subnet = f"cw{os.getpid()}", f"198.18.{os.getpid() % 256}"  # The range for tests, RFC 2544.

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    with ExitStack() as undo:
        ip(f"link add {bridge} up type bridge")
        undo.callback(ip, f"link delete {bridge}")
        ip(f"address add {subnet}.1/24 dev {bridge}")
        hosts = {f"{bridge}n{number}": f"{subnet}.{number}" for number in (2, 3)}
        for name, address in hosts.items():
            ip(f"netns add {name}")
            undo.callback(ip, f"netns delete {name}")
            ip(f"link add {name} up master {bridge} type veth peer name eth0 netns {name}")
            ip(f"-n {name} address add {address}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
        yield hosts, f"{subnet}.1"
