import multiprocessing
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from deapx.evolution import seeded_random


def draws(seed):
    with seeded_random(seed):
        first = random.random()
        time.sleep(0.002)
        return [first, random.random()]


def expected(seed):
    generator = random.Random(seed)
    return [generator.random(), generator.random()]


def test_blocks_nest_and_restore_the_state_after_an_error():
    state = random.getstate()
    with seeded_random(1):
        assert draws(np.int64(2)) == expected(2)
        assert [random.random(), random.random()] == expected(1)
    with pytest.raises(KeyError), seeded_random(3):
        raise KeyError
    assert random.getstate() == state


def test_threads_take_turns():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draws, range(8))) == [expected(seed) for seed in range(8)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_holds_the_lock_can_seed():
    child = multiprocessing.get_context("fork").Process(target=draws, args=(1,), daemon=True)
    held, forked = threading.Event(), threading.Event()

    def hold():
        with seeded_random(0):
            held.set()
            forked.wait(20)

    threading.Thread(target=hold).start()
    held.wait(20)
    child.start()
    forked.set()
    child.join(20)
    assert child.exitcode == 0
