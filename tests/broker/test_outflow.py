import itertools
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from hrm_agent.broker.outflow import Outflow, Packet

LIMIT_BYTES = 100


@given(st.lists(st.integers(0, 2 * LIMIT_BYTES), max_size=40), st.integers(1, 30), st.booleans())
def test_all_that_fits_arrives_in_order_and_the_hanging_up_ends(sizes, window, stated):
    packets = [Packet("t", b"x" * size, False, receipt) for receipt, size in enumerate(sizes)]
    too_large = {each.receipt for each in packets if each.size > LIMIT_BYTES}
    taken, numbers, wire, earlier = [], itertools.count(), [], None

    def send(packet):
        wire.append((next(numbers), packet))
        assert len(wire) <= window
        return wire[-1][0]

    for _ in range(1 if stated else 2 * len(too_large) + 1):
        wire.clear()
        out = Outflow(send)
        out.obey(
            SimpleNamespace(ReceiveMaximum=window, **{"MaximumPacketSize": LIMIT_BYTES} if stated else {})
        )
        if earlier:
            out.learn_from(earlier)
        for each in packets:
            if each.receipt not in taken:
                out.add(each)
        while wire and wire[0][1].size <= LIMIT_BYTES:
            out.settle(wire.pop(0)[0], None)
            out.flush()
        taken += out.confirmed
        earlier = out
        if not wire:
            break
    assert not wire
    assert (taken, out.too_large) == (
        [each for each in range(len(sizes)) if each not in too_large],
        too_large,
    )
