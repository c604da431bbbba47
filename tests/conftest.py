from contextlib import ExitStack

import pytest

from tests.support.programs import unavailable


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip tests that need an outside program")


@pytest.fixture(scope="session", autouse=True)
def _without_programs_if_quick(pytestconfig):
    """With every program missing, a test that asks for one skips, so none needs a mark."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            patch.setattr("shutil.which", lambda *_, **__: None)
            patch.delenv("CI", raising=False)
        yield


def pytest_runtest_setup(item):
    if item.config.getoption("quick") and item.name.endswith("_outside_the_checkout"):
        pytest.skip("needs pip and a package index")
    seed = item.callspec.params.get("seed", 0) if hasattr(item, "callspec") else 0
    if item.config.getoption("quick") and seed:
        pytest.skip("further seeds are for the whole suite")


def pytest_collection_modifyitems(items):
    """The slowest folders go first, so that none is left to run alone."""
    slow = ("tests/flink/", "tests/deploy/", "tests/service/", "tests/sources/", "tests/demo/")
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in slow])


@pytest.fixture(scope="session")
def broker(pytestconfig):
    """Real Kafka, shared by all tests: use topics of your own, and never stop it."""
    from tests.support.broker import MissingProgramError, running_broker

    if pytestconfig.getoption("quick"):  # Docker is found by its socket, not as a program.
        pytest.skip("needs Kafka")
    with ExitStack() as stack:
        try:
            running = stack.enter_context(running_broker())
        except MissingProgramError as error:
            unavailable(f"Kafka needs Docker, or Java and Maven: {error}")
        yield running


@pytest.fixture(scope="session")
def local_broker():
    """Makes a `LocalBroker` from its arguments, to use in a `with` block."""
    from tests.support.broker import LocalBroker, MissingProgramError

    def make(**arguments):
        try:
            return LocalBroker(**arguments)
        except MissingProgramError as error:
            unavailable(str(error))

    return make


@pytest.fixture
def private_broker(local_broker):
    """Real Kafka for one test, which may `stop`, `kill` and `start` it."""
    with local_broker() as private:
        yield private
