"""Expected values of the losses."""

from functools import partial

import torch
from cases import Cases
from torch.nn import functional

cases = Cases("loss")
floats = cases.floats


def add(op, reference, *inputs, **attrs):
    """For a PyTorch function whose options are named as the attributes are."""
    cases.add(op, partial(reference, **attrs), *inputs, **attrs)


a, b = floats(2, 3), floats(2, 3)
p, q = floats(2, 3, low=0.1, high=0.9), floats(2, 3, low=0.1, high=0.9)
counts = floats(2, 3, low=0.1, high=4)
for reduction in ("none", "sum", "mean"):
    add("mse_loss", functional.mse_loss, a, b, reduction=reduction)
add("l1_loss", functional.l1_loss, a, b)
add("huber_loss", functional.huber_loss, a, b, delta=1.5)
add("poisson_loss", functional.poisson_nll_loss, a, counts)
add("poisson_loss", functional.poisson_nll_loss, p, counts, log_input=False, full=True)
add("kl_div_loss", functional.kl_div, p.log().round(decimals=3), q, reduction="sum")
add("kl_div_loss", functional.kl_div, a, b, reduction="none", log_target=True)
cases.add("log_loss", functional.binary_cross_entropy, p, q, epsilon=0)
cases.add(
    "hinge_loss",
    lambda x, t: functional.margin_ranking_loss(x, 0 * x, torch.where(t > 0, 1.0, -1.0), margin=1),
    a,
    [[1, 0, 1], [-1, 1, 0]],
)
cases.add("cosine_loss", lambda a, b: (1 - functional.cosine_similarity(a, b)).mean(), a, b)


def sigmoid_cross_entropy(logits, target, weights, positive_weights):
    loss = functional.binary_cross_entropy_with_logits
    # PyTorch has no gradient for its weights, but the loss is linear in the positive term.
    plain = loss(logits, 0.9 * target + 0.05, reduction="none")
    doubled = loss(logits, 0.9 * target + 0.05, pos_weight=torch.tensor(2.0), reduction="none")
    return (weights * (plain + (positive_weights - 1) * (doubled - plain))).mean()


add("sigmoid_cross_entropy", functional.binary_cross_entropy_with_logits, (a * 500).round(), q)
weights = floats(3, low=0.5, high=2)
cases.add(
    "sigmoid_cross_entropy", sigmoid_cross_entropy, a, q, p[:, :1], weights, label_smoothing=0.1
)

scores = floats(2, 3, 4)
labels = torch.tensor([[0, 2, 1, 2], [1, 1, 0, 2]])
probabilities = floats(2, 3, 4, low=0, high=0.6)


def add_over_classes(op, reference, target, **attrs):
    """Without class weights, and with them, for which PyTorch has values but no gradient."""
    cases.add(op, partial(reference, **attrs), scores, target, axis=1, **attrs)
    cases.add(
        op, partial(reference, **attrs), scores, target, weights, gradients=False, axis=1, **attrs
    )


add_over_classes("nll_loss", functional.nll_loss, labels, ignore_index=1)
add_over_classes("nll_loss", functional.nll_loss, labels, reduction="none")
for target, attrs in [
    (labels, {}),
    (labels, {"ignore_index": 2, "label_smoothing": 0.1}),
    (probabilities, {"label_smoothing": 0.2}),
]:
    add_over_classes("softmax_cross_entropy", functional.cross_entropy, target, **attrs)

cases.add("pick_class", lambda x, at: x.gather(1, at[:, None])[:, 0], scores, labels, axis=1)
cases.add(
    "pick_class_backward",
    lambda dy, at: functional.one_hot(at, 3) * (dy * (at != 1))[..., None],
    *(floats(2, 4), labels),
    classes=3,
    ignore_index=1,
)


def ctc(logits, labels, input_lengths, label_lengths, **options):
    return functional.ctc_loss(
        logits.log_softmax(-1), labels, input_lengths, label_lengths, **options
    )


frames = floats(5, 3, 3)
add("ctc_loss", ctc, frames, [[1, 1, 2], [2, 0, 0], [0, 0, 0]], [5, 3, 2], [3, 1, 0])
# The second sequence needs five frames.
options = {"blank": 2, "reduction": "none", "zero_infinity": True}
add("ctc_loss", ctc, frames, [[0, 1, 0], [1, 1, 1], [1, 0, 0]], [4, 4, 5], [3, 3, 2], **options)
cases.add(
    "ctc_states",
    lambda *_: [[[2, 1, 2, 0, 2], [2, 0, 2, 2, 2]]],
    *([[1, 0], [0, 9]], [4, 3], [2, 1]),
    blank=2,
    classes=3,
    frames=4,
)
cases.write()
