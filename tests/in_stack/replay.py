import itertools
import socket

import numpy as np
from deliveries import source

from loaderkit.workloads.reverb import tables


def sampled(params):
    """The columns' shapes and types, and which inserted transition each sample is."""
    each = source("reverb", {"transitions": 50, "batch_size": 16, "parallel_calls": 2, **params})
    inserted = {row.tobytes(): index for index, row in enumerate(tables.transitions(50))}
    found = []
    for _, nbytes, data in itertools.islice(each.batches(), 8):
        rows = np.hstack([data[column].reshape(16, -1) for column in tables.COLUMNS])
        assert nbytes == rows.nbytes
        found += [inserted.get(row.tobytes()) for row in rows]
    return {
        "columns": {name: [list(array.shape), str(array.dtype)] for name, array in data.items()},
        "found": found,
        "facts": each.facts(),
        "interfaces": [name for _, name in socket.if_nameindex() if _is_up(name)],
    }


def table_size_after_inserting(layout):
    params = {"operation": "insert", "transitions": 10, "batch_size": 7, "layout": layout}
    *_, (_, _, client) = itertools.islice(source("reverb", params).batches(), 3)
    return client.server_info()[tables.name(layout)].current_size


def given_address():
    """Runs in a private network, so that its server is as unreachable as the others."""
    from loaderkit.errors import LoaderkitError
    from loaderkit.workloads.reverb import network

    network.isolate()
    address = f"localhost:{tables.serve(['columns'], 50)}"
    try:
        source("reverb", {"server": address, "table": "other"})
    except LoaderkitError as error:
        return sampled({"server": address})["found"], str(error)


def _is_up(interface):
    import psutil

    return psutil.net_if_stats()[interface].isup
