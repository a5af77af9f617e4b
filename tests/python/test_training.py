"""Training, evaluation and files."""

import os
import signal

import numpy as np
import pullback as pb
import pytest

POINTS = np.random.default_rng(0).standard_normal((64, 2))
DATA = {"x": POINTS, "target": (POINTS[:, 0] > POINTS[:, 1]).astype(int)}


def classifier():
    graph = pb.Graph(seed=1)
    w = graph.parameter("w", "float32", [2, 2], pb.init.kaiming_normal(nonlinearity="linear"))
    graph.set_outputs([pb.linear(graph.input("x", "float32", ["n", 2]), w).named("y")])
    return graph


def test_fit_learns_and_reports():
    model, seen = classifier(), []
    options = {"optimizer": pb.adam(learning_rate=0.1), "schedule": pb.schedule.warm_up(2)}
    trainer = pb.Trainer(
        model, pb.Loss.cross_entropy(), groups=[pb.ParameterGroup("w", rate_factor=2)], **options
    )
    last = trainer.fit(
        DATA,
        epochs=30,
        validation=DATA,
        on_step=seen.append,
        should_stop=lambda now: now.step == 50,
    )
    assert [each.learning_rate for each in seen[:2]] == [0.05, 0.1]
    assert last.step == trainer.steps() == 50 and last.validation.accuracy > 0.9
    figures = pb.evaluate(model, pb.Loss.cross_entropy(), DATA, curves=True).classification
    assert figures.confusion.sum() == 64 and figures.classes[0].roc[-1].true_positive_rate == 1


def test_steps_take_a_list_or_a_dict_and_a_loss_may_be_a_function():
    def loss(model):
        return pb.softmax_cross_entropy(model["y"], model.input("target", "int64", ["n"]))

    first = pb.Trainer(classifier(), pb.Loss.cross_entropy()).step([*DATA.values()])
    trainer = pb.Trainer(classifier(), pb.Loss("mine", loss))
    assert [each.name for each in trainer.inputs()] == ["x", "target"]
    assert trainer.step(DATA) == first > trainer.step(DATA)
    with pytest.raises(pb.Error, match='lacks "target"'):
        trainer.step({"x": POINTS})
    model = classifier()
    assert pb.Trainer(model, pb.square(model["y"])).step([POINTS]) > 0


def test_ctrl_c_ends_fit_at_a_checkpoint_from_which_it_resumes_to_the_same_bits(tmp_path):
    def interrupt(progress):
        if progress.step == 3:
            os.kill(os.getpid(), signal.SIGINT)

    whole, halves = classifier(), classifier()
    pb.Trainer(whole, pb.Loss.cross_entropy()).fit(DATA, epochs=4)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        pb.Trainer(halves, pb.Loss.cross_entropy()).fit(
            DATA, epochs=4, checkpoints=tmp_path, on_step=interrupt
        )
    signal.signal(signal.SIGINT, handler)
    saved = pb.load_tensors(tmp_path / "checkpoint.safetensors")
    assert saved["checkpoint:fit/step"] == 3
    resumed = classifier()
    pb.Trainer(resumed, pb.Loss.cross_entropy()).fit(
        DATA, epochs=4, checkpoints=tmp_path, resume=True
    )
    assert (resumed["w"].value == whole["w"].value).all()


def test_npz_passes_between_numpy_and_pullback(tmp_path):
    arrays = {"a": np.asfortranarray(POINTS), "b": np.arange(3, dtype=">u2"), "c": np.array(True)}
    np.savez_compressed(tmp_path / "theirs.npz", names=["x", "y"], **arrays)
    pb.save_tensors(pb.load_tensors(tmp_path / "theirs.npz"), tmp_path / "ours.npz")
    np.testing.assert_equal(dict(np.load(tmp_path / "ours.npz")), arrays)


def test_tables_and_transformations(tmp_path):
    table, model = tmp_path / "t.csv", classifier()
    table.write_text("a;b;kind\n1,5;0;oak\n-1;2;fern\n")
    assert (
        len(pb.load_tables(model, {"x": table, "target": table}, columns={"target": ["kind"]})) == 2
    )
    adapted = pb.add_lora(pb.from_onnx(pb.to_onnx(model)), "w", rank=1)
    assert pb.class_labels(pb.merge_lora(adapted)) == ["fern", "oak"]
    assert [each.name for each in pb.freeze(model, "*")] == ["w"] and model.parameters() == []
