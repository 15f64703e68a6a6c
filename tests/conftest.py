"""Fixtures for the real components. A test that needs a missing one is skipped, with the reason."""

import logging
import os
import shutil
import signal
import tempfile
import uuid
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.components import require, require_program
from tests.support.servers import ROOT, Broker, MockBroker, Prometheus, RealBroker, ThreeBrokers

KAFKA_FOLDER = pytest.StashKey[Path]()
NO_KAFKA = "no real Kafka: install Java 17 and Maven, then run deploy/kafka.sh fetch"
SHARING_DATA = (
    ("tests/analytics/fx/", "tests/corrwatch/markets/fx/test_alerts"),
    ("tests/corrwatch/markets/equity/",),
)
"""Paths whose tests share data across files. Any other file is a group of its own."""


def pytest_configure(config):
    # Run in the background of a script, the tests would hand an ignored Ctrl-C down to their commands.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # All xdist workers share one broker. The first that needs it starts it, and the controller stops it.
    if hasattr(config, "workerinput"):
        config.stash[KAFKA_FOLDER] = Path(config.workerinput["kafka_folder"])
        return
    folder = config.stash[KAFKA_FOLDER] = Path(tempfile.mkdtemp(prefix="corrwatch-kafka-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    config.add_cleanup(RealBroker(folder).stop)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["kafka_folder"] = str(node.config.stash[KAFKA_FOLDER])


def pytest_collection_modifyitems(items):
    """Tests that share costly data go to one worker. The stack's mostly wait, so they start first."""
    for item in items:
        file = item.path.relative_to(ROOT).as_posix()
        group = next((starts[0] for starts in SHARING_DATA if file.startswith(starts)), file)
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: item.path.parent.name != "stack")


@pytest.fixture(autouse=True)
def quiet_loggers():
    """A command that ran in this process has lowered the levels, and `caplog` would get its chatter."""
    for package in ("connectors", "corrwatch", "flows"):
        logging.getLogger(package).setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared():
    """The folder of real market data and expected values, which is not part of the repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def kafka(pytestconfig):
    """The session's real broker, or the one at $TEST_KAFKA. Tests share it, so none may stop it."""
    if address := os.environ.get("TEST_KAFKA"):
        return Broker(address)
    require(RealBroker.installed(), NO_KAFKA)
    folder = pytestconfig.stash[KAFKA_FOLDER]
    address_file = folder / "address"
    with FileLock(folder / "lock"):
        if not address_file.exists():
            server = RealBroker(folder)
            server.start()
            address_file.write_text(server.address)
    return Broker(address_file.read_text())


@pytest.fixture(scope="session")
def broker(request):
    """The real broker if there is one, or else the mock; `broker.real` tells which."""
    if os.environ.get("TEST_KAFKA") or RealBroker.installed():
        yield request.getfixturevalue("kafka")
    else:
        with MockBroker() as mock:
            yield mock


@pytest.fixture(scope="session")
def topic(broker):
    """`topic(partitions=4, config=None)` creates a topic on `broker` and returns its unique name."""

    def create(partitions=4, config=None):
        name = f"test.{uuid.uuid4().hex[:12]}"
        broker.create_topic(name, partitions, config)
        return name

    return create


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """`reference(market)` is the folder of an archive that got the market's rows once, and in order."""
    from tests.support.simulated import load, results, rows_of, settings_for

    @cache
    def build(market):
        folder = tmp_path_factory.mktemp(market)
        load(market, rows_of(market), settings_for(folder))
        readings, _ = results(folder, market)
        assert len(readings) > 10
        return folder

    return build


@pytest.fixture
def loaded(reference, tmp_path):
    """`loaded(market)` is a copy of that folder, for a test to change."""
    return lambda market: shutil.copytree(reference(market), tmp_path / "data")


@pytest.fixture
def servers():
    """`servers(server)` starts a server and stops it after the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def own_kafka(servers, tmp_path_factory):
    """`own_kafka(**options)` starts a RealBroker that this test may stop and restart."""
    require(RealBroker.installed(), NO_KAFKA)
    return lambda **options: servers(RealBroker(tmp_path_factory.mktemp("kafka"), **options))


@pytest.fixture
def three_brokers(servers, tmp_path_factory):
    """A running cluster, whose brokers this test may stop and restart."""
    require(RealBroker.installed(), NO_KAFKA)
    return servers(ThreeBrokers(tmp_path_factory.mktemp("kafka")))


@pytest.fixture
def prometheus(servers, tmp_path_factory):
    """`prometheus(*targets, **options)` starts a Prometheus that scrapes each "host:port"."""
    require_program("prometheus")

    def start(*targets, **options):
        return servers(Prometheus(tmp_path_factory.mktemp("prometheus"), targets, **options))

    return start


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium")
    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield instance
        instance.close()
