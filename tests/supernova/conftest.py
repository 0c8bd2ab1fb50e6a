import pytest

from contest import supernova


@pytest.fixture(scope="session")
def simulation():
    return supernova.Survey(exposure=1).simulate((0.3, -1.0), rng=1)


@pytest.fixture(scope="session")
def pipeline():
    """The paper's survey with a small bias simulation, the one that the examples use too."""
    return supernova.Pipeline(bias_size=40)
