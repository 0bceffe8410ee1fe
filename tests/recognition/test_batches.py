import io
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from spoken_clips import RATE
from threadpoolctl import threadpool_info, threadpool_limits

from spoken_lid import AudioError, Recording
from spoken_lid.recognition import inference
from spoken_lid.recognition.threads import THREAD_NAME, SharedBatches


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def set_blas_threads(count):
    """From a thread that ends, since no other may change them while the one that set them lives."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(threadpool_limits, count, "blas").result()


def watch(recognizer, monkeypatch, observe):
    """Call ``observe`` with each batch before it is scored."""
    score = recognizer.model.score_sessions
    monkeypatch.setattr(
        recognizer.model, "score_sessions", lambda batch, allowed: (observe(batch), score(batch))[1]
    )


@pytest.mark.parametrize(("workers", "most_drawn"), [(1, 3), (2, 35)])
def test_an_endless_iterable_is_answered_as_it_is_drawn(recognizer, clip, workers, most_drawn):
    drawn = count()
    answers = recognizer.identify_many((clip for _ in islice(drawn, 500)), workers=workers)
    assert list(islice(answers, 3)) == [recognizer.identify(clip)] * 3
    answers.close()
    assert next(drawn) <= most_drawn


def test_a_reused_buffer_gives_each_item_its_own_answer(recognizer, two):
    def reusing():
        buffer = np.empty(10 * RATE)
        for samples in [*two.values()] * 2:
            buffer[:] = samples[: len(buffer)]
            yield Recording(buffer, RATE)

    answers = recognizer.identify_many(reusing(), workers=3)
    assert [answer.language for answer in answers] == [*two] * 2


def test_a_generator_may_close_its_files(recognizer, clip):
    def opening():
        for content in (Path(clip).read_bytes(), b"") * 2:
            with io.BytesIO(content) as file:
                yield file

    answers = list(recognizer.identify_many(opening(), workers=3))
    assert answers[::2] == [recognizer.identify(clip)] * 2
    assert all("empty" in str(error) for error in answers[1::2])


def test_answers_come_before_the_error_of_a_failing_generator(recognizer, clip):
    def failing():
        yield from [clip, clip]
        raise KeyError("no more")

    answers = recognizer.identify_many(failing(), workers=2)
    assert len(list(islice(answers, 2))) == 2
    with pytest.raises(KeyError, match="no more"):
        next(answers)


def test_an_answer_does_not_wait_for_later_recordings(recognizer, clip, monkeypatch):
    batches = []
    watch(recognizer, monkeypatch, batches.append)
    next(recognizer.identify_many([clip] * 20, workers=1))
    assert sum(map(len, batches)) == 1


def test_closing_the_answers_stops_the_work_within_a_session(recognizer, clip, two, monkeypatch):
    closed, long_sessions = threading.Event(), []

    def observe(batch):
        if batch[0].origin is None:
            long_sessions.extend(batch)
            closed.wait(60)

    watch(recognizer, monkeypatch, observe)
    long = Recording(np.tile(next(iter(two.values())), 6), RATE)
    answers = recognizer.identify_many([clip, long], workers=2)
    next(answers)
    answers.close()
    closed.set()
    for thread in threading.enumerate():
        if thread.name.startswith(THREAD_NAME):
            thread.join()
    assert len(long_sessions) <= 1


def test_answers_do_not_depend_on_workers_or_neighbours(recognizer, clip, two):
    recordings = [Recording(np.concatenate([*two.values()]), RATE), clip]
    alone = [recognizer.identify(each, workers=1, timeline=True) for each in recordings]
    assert list(recognizer.identify_many(recordings, workers=4, timeline=True)) == alone


def test_blas_has_one_thread_during_the_work_and_its_own_after(recognizer, clip, monkeypatch):
    during = []
    recognizer.identify(clip)
    watch(recognizer, monkeypatch, lambda _: during.append(blas_threads()))
    original = max(blas_threads())
    set_blas_threads(2)
    try:
        list(recognizer.identify_many([clip], workers=2))  # one recording, with threads to spare
        first, second = (recognizer.identify_many([clip] * 2, workers=2) for _ in range(2))
        assert len([next(first), next(second), *first, *second]) == 4
        assert blas_threads() == {2}
    finally:
        set_blas_threads(original)
    assert during == [{1}] * 5


def test_a_gpu_gets_the_sessions_of_many_threads_at_once():
    sizes, busy, release = [], threading.Event(), threading.Event()

    def score(sessions):
        sizes.append(len(sessions))
        busy.set()
        release.wait(60)
        if -1 in sessions:
            raise AudioError("spoilt")
        return np.array(sessions) * 10

    for last, expected_sizes in ((7, [1, 7]), (-1, [1, 7, 1, 2, 2, 2])):
        shared, requests = SharedBatches(score), [[1, 2], [3, 4], [5, 6], [last]]
        sizes.clear(), busy.clear(), release.clear()
        with ThreadPoolExecutor(5) as pool:
            pool.submit(shared, [0])
            busy.wait(60)
            futures = [pool.submit(shared, request) for request in requests]
            while len(shared._waiting) < len(requests):
                release.wait(0.001)
            release.set()
        assert [each.result().tolist() for each in futures[:3]] == [[10, 20], [30, 40], [50, 60]]
        assert isinstance(futures[3].exception(), AudioError) == (last == -1)
        assert sorted(sizes) == sorted(expected_sizes)


def test_batches_for_a_gpu_give_the_same_answers(recognizer, clip, two, monkeypatch):
    recordings = [Recording(np.concatenate([*two.values()]), RATE), clip, clip]
    expected = list(recognizer.identify_many(recordings))
    monkeypatch.setattr(inference, "current_device", lambda: "cuda")
    for answer, own in zip(recognizer.identify_many(recordings), expected, strict=True):
        assert answer.scores == pytest.approx(own.scores, abs=1e-3)
