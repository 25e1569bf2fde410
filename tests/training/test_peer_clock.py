import json

from training.benchmarks.peers.programs import clock


def test_a_peer_is_not_charged_for_its_first_step(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock.time, "perf_counter", lambda: now[0])
    timer, steps = clock.TrainingClock(1, tmp_path), 0
    while not timer.expired:
        now[0] += 1 if steps else 500
        timer.record_step(100, 1.0)
        steps += 1
    timer.save(weights=7)
    assert steps == 61
    assert json.loads((tmp_path / "training.json").read_text()) == {
        "weights": 7,
        "seconds": 60,
        "steps": 61,
        "target_tokens_per_second": 100,
    }
