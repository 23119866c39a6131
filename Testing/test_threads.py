import threading
from contextvars import ContextVar

import pytest

from prosregnet.threads import begun, in_one_thread


def test_work_sees_the_context_of_whoever_hands_it_in():
    patient = ContextVar("patient")
    patient.set("p01")

    with begun(lambda _: (patient.get(), threading.get_ident()), [0]) as (done,):
        name, thread = done.result()

    assert name == "p01" and thread != threading.get_ident()


def test_in_one_thread_parts_run_here_and_keep_their_faults_until_asked():
    def parts(numbers):
        with begun(lambda each: (1 / each, threading.get_ident()), numbers) as futures:
            return futures

    faulty, sound = in_one_thread(parts, [0, 2])

    assert sound.result() == (0.5, threading.get_ident())
    with pytest.raises(ZeroDivisionError):
        faulty.result()
