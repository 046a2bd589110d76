import json
from contextlib import ExitStack

import fabric_files
import pytest
from running import CHECKOUT

from lab.fabric import Fabric
from lab.traffic import Simulation, fat_tree_site


class FabricUnderTest(Fabric):
    def call(self, module, *, host=None, env=None, check=False, diff=False, **options):
        """The result, failed or not, of a built module that runs at `host`."""
        arguments = json.dumps({**options, "_ansible_check_mode": check, "_ansible_diff": diff}, default=str)
        done = self.run(CHECKOUT / "build" / "bin" / module, "-", host=host, env=env, input=arguments, check=False)
        assert done.stdout, done
        result = json.loads(done.stdout)
        assert done.returncode == (1 if result.get("failed") else 0), done
        return result

    def succeed(self, module, **options):
        result = self.call(module, **options)
        assert not result.get("failed"), result
        return result


def _fabrics():
    with ExitStack() as running:
        yield lambda wiring, **options: running.enter_context(FabricUnderTest(wiring, **options))


@pytest.fixture
def start_fabric():
    """Starts ibsim, with no subnet manager, from a Wiring or a net file's path. It ends with the test.

    With registers=True its devices answer vendor MADs, and `fabric.registers` plants their faults.
    """
    yield from _fabrics()


@pytest.fixture(scope="module")
def start_shared_fabric():
    """The same for a whole file, for tests that leave the fabric as they found it."""
    yield from _fabrics()


@pytest.fixture
def judge(tmp_path):
    """ib_fabric's result for a snapshot."""

    def run(found, **options):
        (tmp_path / "source.json").write_text(json.dumps(found))
        return fabric_files.call(source=tmp_path / "source.json", fail_on="never", **options)

    return run


@pytest.fixture
def cluster(tmp_path):
    """Makes a simulated fat tree that answers ib_perf_plan."""

    def make(leaves=4, hosts_per_leaf=6, spines=6, rails=1, *, leaf_per_rail=False, rails_share_a_card=False, **fields):
        site = fat_tree_site(leaves, hosts_per_leaf, spines, rails, leaf_per_rail=leaf_per_rail)
        for card in site.cards.values() if rails_share_a_card else []:
            card.slot = 0
        return Simulation(tmp_path, site, **{"noise": 0.005, **fields})

    return make
