"""The installed command, run as its user runs it."""

import csv
import io
import os
import signal
import subprocess
import sys
from urllib.error import URLError
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.support.servers import free_port, wait_until

COMMAND = (sys.executable, "-m", "corrwatch")


def crashed(log):
    return "Traceback" in log or "panicked" in log


def fetchers_of(process):
    return [child for child in process.children() if "connectors.kafka.fetching" in child.cmdline()]


class Corrwatch:
    """One installation: a folder to work in, and settings such as `fx__native_topic="quotes"`."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data_dir = folder, folder / "data"
        self.settings = {"data_dir": self.data_dir, "listen": f"127.0.0.1:{free_port()}", **settings}

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CORRWATCH_")}
        return inherited | {f"CORRWATCH_{name.upper()}": str(value) for name, value in self.settings.items()}

    def __call__(self, *arguments, check=True):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert not crashed(done.stderr), done.stderr
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def export(self, *arguments):
        return list(csv.DictReader(io.StringIO(self("export", *arguments).stdout)))

    def start(self, *arguments):
        """A long-running command, to use in a `with` block."""
        return Service(self, arguments)


class Service:
    def __init__(self, installation, arguments):
        self.address = installation.settings["listen"]
        self._log = installation.folder / "service.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *map(str, arguments)],
                env=installation.environment,
                cwd=installation.folder,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        with urlopen(f"http://{self.address}{path}", timeout=30) as reply:
            return reply.read().decode()

    def samples(self):
        """Empty until the service listens."""
        assert self.process.poll() is None, self.log
        try:
            text = self.get("/metrics")
        except (URLError, ConnectionError):
            return []
        return [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def value(self, name, **labels):
        """The sum of the samples of `corrwatch_<name>` with these labels, or None if there is none."""
        found = [
            sample.value
            for sample in self.samples()
            if sample.name == f"corrwatch_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(found) if found else None

    def wait_for(self, condition, what, timeout=180):
        try:
            return wait_until(condition, timeout, what)
        except BaseException:
            print(self.log)
            raise

    def wait_until_measured(self, market, rows, until, timeout=180):
        """Until so many rows are in, and nothing up to the Unix time `until` is left to measure."""
        self.wait_for(lambda: (self.value("rows_total", market=market) or 0) >= rows, f"{rows} {market} rows")
        self.wait_for(
            lambda: (self.value("watermark_timestamp_seconds", market=market) or 0) >= until, "the watermark"
        )
        self.wait_for(lambda: self.value("waiting_periods", market=market) == 0, "the readings", timeout)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            code = self.stop(signal.SIGKILL if failure else signal.SIGTERM)
            assert failure or (code == 0 and not crashed(self.log)), self.log
