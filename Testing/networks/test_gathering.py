import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from prosregnet.networks.gathering import Gathering


def asked_while_busy(requests):
    """The batches that the device got, and each request's answer."""
    batches, is_busy = [], threading.Event()

    def reciprocals(together):
        batches.append([each for request in together for each in request])
        if len(batches) == 1:
            is_busy.set()
            while len(gathering._queue) < len(requests):
                time.sleep(0.001)
        return [1 / each for each in batches[-1]]

    gathering = Gathering(reciprocals)
    with ThreadPoolExecutor(1 + len(requests)) as pool:
        pool.submit(gathering, [1], 1)
        is_busy.wait()
        return batches, [pool.submit(gathering, each, len(each)) for each in requests]


def test_requests_that_wait_share_a_batch_and_get_their_own_rows():
    batches, answers = asked_while_busy([[2, 4], [5], [8, 10]])

    assert [sorted(each) for each in batches] == [[1], [2, 4, 5, 8, 10]]
    assert [each.result() for each in answers] == [[0.5, 0.25], [0.2], [0.125, 0.1]]


def test_a_lone_request_that_fails_is_tried_once():
    batches, (faulty,) = asked_while_busy([[0]])

    assert batches == [[1], [0]] and isinstance(faulty.exception(), ZeroDivisionError)


def test_one_requests_fault_is_no_others():
    _, (first, faulty, last) = asked_while_busy([[2], [0], [4]])

    assert (first.result(), last.result()) == ([0.5], [0.25])
    with pytest.raises(ZeroDivisionError):
        faulty.result()
