import json

from training.benchmarks.own_model import keep_snapshot, snapshots
from training.benchmarks.peers.programs import clock


def test_a_peer_is_not_charged_for_its_first_step_or_its_snapshots(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock.time, "perf_counter", lambda: now[0])

    def save_weights(_folder):
        now[0] += 1000

    timer, steps = clock.TrainingClock(1, tmp_path, save_weights), 0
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
        "snapshots": {"snapshot-1": 0.25, "snapshot-2": 0.5, "snapshot-3": 0.75},
    }


def test_each_point_of_our_curve_has_the_weights_of_its_own_validation(tmp_path):
    run, history = tmp_path / "run", []
    run.mkdir()
    keep_snapshot(run)
    for minutes in (1.5, 3.0, 4.5):
        history.append({"minutes": minutes})
        (run / "weights.npz").write_text(str(minutes))
        (run / "history.json").write_text(json.dumps(history))
        keep_snapshot(run)
        (run / "weights.npz").write_text("saved just before the next entry of the history")
        keep_snapshot(run)
    found = {minutes: (folder / "weights.npz").read_text() for folder, minutes in snapshots(run).items()}
    assert found == {1.5: "1.5", 3.0: "3.0"}
