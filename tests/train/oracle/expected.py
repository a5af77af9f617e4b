"""Writes ../expected.json: what PyTorch, timm (for AdaBelief) and scikit-learn compute.

The tests read only that file. The problem is that of tests/train/small_network.hpp.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn import metrics
from timm.optim import AdaBelief
from torch import optim
from torch.optim import lr_scheduler as rates

torch.set_default_dtype(torch.float64)
STEPS = 20
X = torch.tensor([[1, 2], [-1, 0.5], [0.25, -3], [2, 1]])
TARGET = torch.tensor([[1], [-2], [0.5], [0.25]])


def descend(make, adjust=lambda w, b, v: None, schedule=None):
    """The loss before each step, then the parameters after the last."""
    w = torch.tensor([[0.5, -1], [0.25, 0.75]], requires_grad=True)
    b = torch.tensor([0.1, -0.2], requires_grad=True)
    v = torch.tensor([[1.5], [-0.5]], requires_grad=True)
    made = make([w, b, v])
    optimizers = made if isinstance(made, list) else [made]
    scheduler = schedule and schedule(optimizers[0])

    def closure():
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(torch.tanh(X @ w + b) @ v, TARGET)
        loss.backward()
        with torch.no_grad():
            adjust(w, b, v)
        return loss

    losses = []
    for _ in range(STEPS):
        if isinstance(made, optim.LBFGS):
            losses.append(made.step(closure).item())
            continue
        losses.append(closure().item())
        for optimizer in optimizers:
            optimizer.step()
        if scheduler:
            scheduler.step()
    return losses + torch.cat([w.flatten(), b, v.flatten()]).tolist()


def add_l1(*parameters):
    for parameter in parameters:
        parameter.grad += 0.05 * parameter.sign()


def decay(*parameters):
    for parameter in parameters:
        parameter *= 1 - 0.05 * 0.3


def belief(parameters, lr, eps, **options):
    return AdaBelief(parameters, lr, eps=eps, decoupled_decay=False, rectify=False, **options)


def lbfgs(parameters, history):
    return optim.LBFGS(
        parameters, max_iter=1, max_eval=26, history_size=history, line_search_fn="strong_wolfe"
    )


def groups(parameters):
    w, b, v = parameters
    first = [{"params": [w]}, {"params": [b], "lr": 0.01, "weight_decay": 0}]
    return [optim.AdamW(first, 0.1, weight_decay=0.2), optim.SGD([v], 0.025, momentum=0.5)]


def rate_history(schedule):
    optimizer = optim.SGD([torch.zeros(1, requires_grad=True)], 0.5)
    scheduler = schedule(optimizer)
    history = []
    for _ in range(STEPS):
        history.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return history


def warm_cosine(optimizer):
    phases = [rates.LinearLR(optimizer, 1 / 5, 1, 4), rates.CosineAnnealingLR(optimizer, 15)]
    return rates.SequentialLR(optimizer, phases, [5])


def classification(scores, labels):
    guesses = scores.argmax(1)
    classes = range(scores.shape[1])
    report = metrics.precision_recall_fscore_support
    areas = [metrics.roc_auc_score(labels == c, scores[:, c]) for c in np.unique(labels)]
    per_class = report(labels, guesses, labels=classes, zero_division=0)
    return {
        "accuracy": [metrics.accuracy_score(labels, guesses)],
        "means": [*report(labels, guesses, average="macro", zero_division=0)[:3], np.mean(areas)],
        "classes": np.transpose(per_class),
        "areas": areas,
        "confusion": metrics.confusion_matrix(labels, guesses, labels=classes),
    }


changed = {"lr": 0.1, "betas": (0.8, 0.6), "eps": 1e-2, "weight_decay": 0.1}
clipping = torch.nn.utils
expected = {
    "sgd": descend(optim.SGD),
    "sgd with momentum": descend(lambda p: optim.SGD(p, 0.05, 0.9)),
    "sgd changed": descend(lambda p: optim.SGD(p, 0.05, 0.9, weight_decay=0.1, nesterov=True)),
    "adam": descend(optim.Adam),
    "adam changed": descend(lambda p: optim.Adam(p, **changed)),
    "adamw": descend(optim.AdamW),
    "adamw changed": descend(lambda p: optim.AdamW(p, **changed)),
    "amsgrad changed": descend(lambda p: optim.Adam(p, **changed, amsgrad=True)),
    "adamax": descend(optim.Adamax),
    "adamax changed": descend(lambda p: optim.Adamax(p, **changed)),
    "nadam": descend(optim.NAdam),
    "nadam changed": descend(lambda p: optim.NAdam(p, **changed, momentum_decay=0.5)),
    "adabelief": descend(lambda p: belief(p, 1e-3, 1e-8)),
    "adabelief changed": descend(lambda p: belief(p, **changed)),
    "adagrad": descend(optim.Adagrad),
    "adagrad changed": descend(lambda p: optim.Adagrad(p, 0.1, 0, 0.1, 0.5, 1e-2)),
    "adadelta": descend(optim.Adadelta),
    "adadelta changed": descend(lambda p: optim.Adadelta(p, 0.5, 0.8, 1e-2, 0.1)),
    "rmsprop": descend(optim.RMSprop),
    "rmsprop changed": descend(lambda p: optim.RMSprop(p, 0.02, 0.8, 1e-2, 0.1, 0.5, True)),
    "lbfgs": descend(lambda p: lbfgs(p, 20)),
    "lbfgs changed": descend(lambda p: lbfgs(p, 2)),
    "l1": descend(lambda p: optim.Adam(p, 0.05), add_l1),
    "decoupled decay": descend(lambda p: optim.SGD(p, 0.05, 0.9), decay),
    "clip value": descend(
        lambda p: optim.SGD(p, 0.1, weight_decay=0.1), lambda *p: clipping.clip_grad_value_(p, 0.3)
    ),
    "clip norm": descend(
        lambda p: optim.SGD(p, 0.1, weight_decay=0.1), lambda *p: clipping.clip_grad_norm_(p, 0.7)
    ),
    "groups": descend(groups),
    "scheduled": descend(lambda p: optim.AdamW(p, 0.1, weight_decay=0.2), schedule=warm_cosine),
    "step": rate_history(lambda o: rates.StepLR(o, 6, 0.5)),
    "exponential": rate_history(lambda o: rates.ExponentialLR(o, 0.9)),
    "polynomial": rate_history(lambda o: rates.PolynomialLR(o, 15, 2)),
    "cosine": rate_history(lambda o: rates.CosineAnnealingLR(o, STEPS, 0.05)),
    "one cycle": rate_history(lambda o: rates.OneCycleLR(o, 0.5, STEPS, cycle_momentum=False)),
    "warm-up": rate_history(warm_cosine),
}

# Of five classes, 3 is predicted but is no label, and 4 is neither. Two rows are equal, for ties.
random = np.random.default_rng(0)
labels = random.integers(0, 3, 23)
logits = (random.normal(size=(23, 5)) + np.eye(5)[labels] - [0, 0, 0, 0, 9]).round(2)
logits[np.argmax(labels != labels[0])] = logits[0]
probabilities = torch.tensor(logits).softmax(1).numpy()
positive = torch.tensor(logits[:, 1]).sigmoid().numpy()
targets = (random.normal(size=(23, 2)) * [1, 5] + [1e6, 0]).round(2)
predictions = (targets + random.normal(size=(23, 2))).round(2)
expected |= {
    "logits": logits,
    "labels": labels,
    "cross-entropy": [metrics.log_loss(labels, probabilities, labels=range(5))],
    "top 2": [metrics.top_k_accuracy_score(labels, probabilities, k=2, labels=range(5))],
    "predictions": predictions,
    "targets": targets,
    "regression": [
        figure(targets, predictions)
        for figure in (metrics.mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    ],
}
for task, figures in {
    "five classes": classification(probabilities, labels),
    "two classes": classification(np.stack([1 - positive, positive], 1), (labels == 1) * 1),
}.items():
    expected |= {f"{task} {name}": values for name, values in figures.items()}

lines = [
    f'"{name}":[{",".join(f"{value:.12g}" for value in np.ravel(values))}]'
    for name, values in expected.items()
]
text = "{\n" + ",\n".join(lines) + "\n}\n"
(Path(__file__).parent.parent / "expected.json").write_text(text)
