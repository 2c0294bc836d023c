"""Threads, forks and exit."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from child import run_python
from reference import assert_close, random

import hotplan

A = random(300, 300)
INHERITED = hotplan.Context()


def test_the_gil_is_released_while_an_op_runs(context):
    out, gate, others_ran = np.empty_like(A), threading.Lock(), []
    context.gemm(A, A, out=out)
    gate.acquire()
    other = threading.Thread(target=lambda: others_ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The GIL now changes hands only when it is given up.
    try:
        other.start()
        gate.release()
        assert any(
            context.gemm(A, A, out=out) is out and others_ran for _ in range(2000)
        )
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_a_context(context):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda m: context.gemm(A[:m], A), range(1, 60)))
    for m, result in enumerate(results, 1):
        assert_close(result, reference.gemm(A[:m], A))


def test_ctrl_c_stops_tuning_between_plans_and_keeps_what_is_done():
    printed = run_python("""
        import os, signal, threading, time
        import hotplan

        context = hotplan.Context()

        def press_ctrl_c():
            while context.stats()["trials"] == 0:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=press_ctrl_c).start()
        try:
            context.prepare("gemm m=1..2000 n=256 k=256", tuning="exhaustive")
        except KeyboardInterrupt:
            done = context.stats()
            every_plan = context.prepare("gemm m=1..2000 n=256 k=256").plan_count
            assert 0 < done["entries"] < every_plan / 2 and done["pinned"] == 0
            print("stopped")
    """)
    assert printed == "stopped"


def square_in_a_new_context():
    return hotplan.Context().gemm(A, A)


def square_in_the_inherited_context():
    return INHERITED.gemm(A, A)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(method):
    expected = reference.gemm(A, A)
    assert_close(square_in_the_inherited_context(), expected)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_close(pool.apply_async(square_in_a_new_context).get(120), expected)
        if method == "fork":
            with pytest.raises(hotplan.Error) as caught:
                pool.apply_async(square_in_the_inherited_context).get(120)
            assert caught.value.code == "forked"


PREAMBLE = """
    import os, sys, threading, numpy, hotplan
    context = hotplan.Context(tuning="incremental")
    prepared = context.prepare("gemm m=1..99 n=8 k=8")

    def work_forever(size):
        a, started = numpy.ones((size, size), "f"), threading.Event()
        def work():
            while True:
                started.set()
                context.gemm(a, a)
        threading.Thread(target=work, daemon=True).start()
        started.wait()
"""


@pytest.mark.parametrize(
    "ending",
    [
        "cycle = [context, prepared, hotplan.Graph()]; cycle.append(cycle)",
        "del context",
        "work_forever(2); work_forever(2)",
        "work_forever(1500)",
        "import atexit; atexit.register(context.gemm, numpy.eye(9), numpy.eye(9))",
        """
        import warnings; warnings.simplefilter("ignore")
        work_forever(700)
        if os.fork() == 0: sys.exit()
        assert os.wait()[1] == 0
        """,
    ],
)
def test_the_interpreter_ends_cleanly(ending):
    assert run_python(PREAMBLE, ending, "print('done')") == "done"
