"""Dask's scheduler and workers, started by its own command."""

import os
import socket
import subprocess
import sys

from tests.support.servers import ROOT, Server, free_port, self_signed, wait_until


def tls_environment(folder, host):
    """Dask's own settings for TLS, with one self-signed certificate for every role."""
    pem, prefix = str(self_signed(folder / "dask.pem", host)), "DASK_DISTRIBUTED__COMM__"
    names = ("CA_FILE", "SCHEDULER__CERT", "WORKER__CERT", "CLIENT__CERT")
    return {f"{prefix}TLS__{name}": pem for name in names} | {f"{prefix}REQUIRE_ENCRYPTION": "True"}


class _Process(Server):
    def __init__(self, folder, arguments, environment, prefix=()):
        self._command = [*prefix, sys.executable, "-m", "dask", *map(str, arguments), "--no-dashboard"]
        self._folder = folder
        self._environment = {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(folder), **environment}

    def start(self):
        self.process = subprocess.Popen(self._command, env=os.environ | self._environment, cwd=self._folder)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Scheduler(_Process):
    def __init__(self, folder, host="127.0.0.1", protocol="tcp", **environment):
        self._endpoint = host, free_port()
        self.address = "{}://{}:{}".format(protocol, *self._endpoint)
        arguments = ["scheduler", "--host", self.address, "--dashboard-address", "127.0.0.1:0"]
        super().__init__(folder, arguments, environment)

    def start(self):
        super().start()
        wait_until(lambda: socket.create_connection(self._endpoint).close() or True, what="the scheduler")


class Worker(_Process):
    """With no nanny, so that it stays dead."""

    def __init__(self, folder, scheduler, *options, host="127.0.0.1", prefix=(), **environment):
        arguments = ["worker", scheduler.address, "--host", host, "--dashboard-address", f"{host}:0"]
        super().__init__(folder, [*arguments, "--no-nanny", "--nthreads", 2, *options], environment, prefix)
