import pytest
from conftest import cases


@pytest.mark.parametrize("params", [{}, {"workers": 2, "persistent": True}], ids=str)
def test_an_epoch_has_every_sample_once(inside, params):
    items, indices = inside("current", "deliveries.dataloader_epochs", params)
    assert items == [4, 4, 2, 4, 4, 2]
    assert sorted(indices[:10]) == sorted(indices[10:]) == list(range(10))


def test_spawned_workers_are_timed_and_counted_in_memory():
    alone, spawned = cases("dataloader", "workers=0,1", "start_method=spawn", "--env", "current")
    assert spawned["rate"] > 0
    assert spawned["peak_pss"] > alone["peak_pss"] + 50e6
