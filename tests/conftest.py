import signal

import matplotlib
import matplotlib.pyplot as plt
import pytest

matplotlib.use("agg")
# A shell starts a background job with Ctrl-C ignored, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
