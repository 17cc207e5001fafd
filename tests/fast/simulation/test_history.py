"""The model's jobs and node, from a pool's history and its collector."""

from tests.support.trial_pool import add_node, ran


def test_the_model_takes_the_pools_own_size(pool):
    for name in ("first", "second", "third"):
        add_node(pool, name)
    pool.ran(300, run_s=600, count=2)
    simulate = ("simulate", "--memory", "4G", "--cores", 2, "--policy", "stock")
    assert pool.answer("report")["lending"]["nodes"] == 3
    assert pool.answer(*simulate)["nodes"] == 3
    assert pool.answer(*simulate, "--nodes", 7)["nodes"] == 7


def test_with_no_options_it_models_the_node_that_report_forecasts_and_agrees(pool):
    for number in range(3):
        add_node(pool, f"desktop{number}", memory_mib=8000, cores=2)
    add_node(pool, "server", memory_mib=32000, cores=20)
    ran(pool, "server", 30, RequestMemory=4000, run_s=900)
    forecast, model = pool.answer("report")["lending"], pool.answer("simulate", "--policy", "overcommit")
    assert [(each["memory_mib"], each["cores"], each["nodes"]) for each in (forecast, model)] == [
        (32000, 20, 1)
    ] * 2
    assert forecast["least"] <= model["policies"]["overcommit"]["throughput"] <= forecast["most"]
    assert "2 kinds of node" in " ".join(model["assumptions"])


def test_a_pool_of_static_slots_is_modelled_with_them(pool):
    add_node(pool, "old", cores=4, SlotType="Static", TotalSlots=4)
    ran(pool, "old", 2)
    assert "5,000 MB, 4 cores and 4 static slots" in pool.said("simulate", "--policy", "stock")


def test_the_access_points_own_hardware_never_stands_in_for_a_node(pool, cli):
    pool.ran(300)
    status, _, complaint = cli("simulate")
    assert (status, "give --memory and --cores" in complaint) == (1, True)
