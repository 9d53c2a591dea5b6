from itertools import count

from streamfilter.batching import batched


def test_a_batch_ends_at_either_limit_and_nothing_is_dropped():
    assert list(batched([9, 1, 20, 0, 0, 0, 2], int, size=10, count=3)) == [[9, 1], [20], [0, 0, 0], [2]]
    assert list(batched([], int, size=10, count=3)) == []


def test_it_reads_no_further_than_the_batch_that_it_gives():
    endless = count()
    assert (next(batched(endless, int, size=100, count=2)), next(endless)) == ([0, 1], 2)
