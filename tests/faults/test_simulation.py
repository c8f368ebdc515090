from tests.faults.simulation import Simulation


def test_random_work_and_faults_lose_nothing_and_claim_nothing_false(tmp_path):
    world = Simulation(tmp_path, seed=0)
    world.run(faults=30)
    assert len(+world.faults) >= 8
    assert world.lessons
