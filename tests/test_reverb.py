import socket
import time

import pytest
from conftest import cases, refusal

STACK = "reverb-0.14"
COLUMNS = {
    "observation": [[16, 87], "float32"],
    "action": [[16, 8], "float32"],
    "reward": [[16], "float32"],
    "discount": [[16], "float32"],
    "next_observation": [[16, 87], "float32"],
}


@pytest.mark.parametrize(
    "params",
    [{}, {"layout": "packed", "prefetch": 1}, {"server": "subprocess"}, {"backend": "numpy"}],
    ids=str,
)
def test_every_sample_is_a_transition_that_was_inserted(inside, params):
    got = inside(STACK, "replay.sampled", params)
    assert got["columns"] == COLUMNS
    assert None not in got["found"]
    assert len(set(got["found"])) > 25
    if "backend" not in params:  # the server is cut off from other hosts, or the user is told
        assert got["interfaces"] == ["lo"] or "every interface" in got["facts"]["warning"]


@pytest.mark.parametrize("layout", ["columns", "packed"])
def test_inserts_are_in_the_table_when_they_are_counted(inside, layout):
    assert inside(STACK, "replay.table_size_after_inserting", layout) == 10 + 3 * 7


def test_a_given_address_is_sampled_and_its_tables_are_named(inside):
    found, error = inside(STACK, "replay.given_address")
    assert None not in found
    assert "has no table 'other', only: loaderkit-columns" in error


def test_a_closed_port_fails_within_seconds():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"{address} does not answer" in refusal("reverb", f"server={address}")


def test_a_listener_that_never_answers_fails_within_seconds():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        start = time.monotonic()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "as a Reverb server" in refusal("reverb", f"server={address}", "--env", STACK)
        assert time.monotonic() - start < 60


def test_a_sample_is_736_bytes():
    (case,) = cases("reverb", "transitions=100", "batch_size=8", "--env", STACK)
    assert case["bytes_per_second"] == pytest.approx(case["rate"] * 736)
