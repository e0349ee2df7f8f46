"""`st.async`: a store to a block of the cluster, which its mbarrier counts in."""

import numpy as np

from warpbook.emulator.decode import Decoder, Run, handles
from warpbook.emulator.instructions.mbarrier import Copy, Mbarriers
from warpbook.emulator.reports import Fault
from warpbook.emulator.shared_memory import IN_FLIGHT, RANK_SHIFT
from warpbook.emulator.threads import Group


@handles("st.async")
def _store(d: Decoder) -> Run:
    d.ignore(["weak"])
    d.required("shared::cluster")
    d.required("mbarrier::complete_tx::bytes")
    d.expect(3)
    kind, count = d.kind(), int((d.option("v2", "v4") or "v1")[1])
    size = count * kind.size
    to, full = d.address(0, "shared"), d.address(2, "shared")
    read = d.columns(1, kind, count)

    def run(g: Group) -> None:
        machine, addresses, barriers = g.machine, to(g), full(g)
        if machine.threads.geometry.cluster_size == 1:  # as memcheck does
            who = machine.threads.name(g.ids[0])
            text = f"{who} uses st.async, which needs a cluster of two blocks or more."
            raise Fault("bad cluster", text)
        for i in np.flatnonzero((addresses ^ barriers) >> RANK_SHIFT)[:1]:
            who = machine.threads.name(g.ids[i])
            text = f"{who} stores to one block, and names an mbarrier of another."
            raise Fault("bad barrier", text)
        with machine.memory.blaming(g.ids, "writes", size):
            places = machine.memory.shared_places(g.ids, addresses, size)
        values = read(g).view(np.uint8)
        machine.shared.store(machine.pc, g.ids, places, values, IN_FLIGHT)
        machine.count("shared", "store", g.ids, addresses, size)
        for barrier, some in machine.unit(Mbarriers).find(g.ids, barriers):
            first = int(g.ids[some][0])
            barrier.copies.append(Copy(machine.pc, first, places[some], size))

    return run
