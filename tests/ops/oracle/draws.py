"""Expected values of the random ops, from a Philox4x32-10 in NumPy."""

import itertools

import numpy as np
import torch
from cases import Cases


def philox(counter, key):
    """Four 32-bit words from a counter of four and a key of two."""
    words, key = np.array(counter, np.uint32), np.array(key, np.uint32)
    for _ in range(10):
        products = words[[2, 0]] * np.array([0xCD9E8D57, 0xD2511F53], np.uint64)
        low, high = products.astype(np.uint32), (products >> 32).astype(np.uint32)
        words = np.stack([high ^ words[[1, 3]] ^ key, low], axis=1).flatten()
        key = key + np.array([0x9E3779B9, 0xBB67AE85], np.uint32)
    return [int(word) for word in words]


# The known answers that Random123 publishes.
ONES = 0xFFFFFFFF
assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
assert philox([ONES] * 4, [ONES] * 2) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
assert philox([0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]) == [
    0xD16CFE09,
    0x94FDCCEB,
    0x5001E420,
    0x24126EA1,
]

SEED, STEP, STREAM = 2**40 + 12345, 2**33 + 7, 3


def halves(number):
    return [number & ONES, number >> 32]


def words_at(position, attempt=0):
    node_key = philox(halves(STEP) + halves(STREAM), halves(SEED))[:2]
    return philox(halves(position) + halves(attempt), node_key)


def fraction(high, low, bits=53):
    return ((high << 32 | low) >> (64 - bits)) / 2**bits


def uniform(count, bits):
    words = [[words_at(i // 4, attempt)[i % 4] for attempt in (0, 1)] for i in range(count)]
    return torch.tensor([fraction(*pair, bits) for pair in words], dtype=torch.float64)


def two_fractions(position, attempt=0):
    a, b, c, d = words_at(position, attempt)
    return fraction(b, a), fraction(d, c)


def normal(position, limit=np.inf):
    attempts = (two_fractions(position, attempt) for attempt in itertools.count())
    draws = (np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v) for u, v in attempts)
    return next(z for z in draws if abs(z) <= limit)


def categorical(logits, samples):
    points = logits.new_tensor([two_fractions(i)[0] for i in range(len(logits) * samples)])
    return torch.searchsorted(logits.softmax(-1).cumsum(-1), points.view(-1, samples))


cases = Cases("draws")
key = torch.tensor([SEED, STEP], dtype=torch.uint64)


def add(op, reference, *inputs, **attrs):
    cases.add(op, lambda *operands: reference(*operands[:-1]), *inputs, key, stream=STREAM, **attrs)


def add_distribution(op, values, dtype="float64", **attrs):
    values = torch.as_tensor(values).to(getattr(torch, dtype))
    add(op, lambda: values, shape=[len(values)], dtype=dtype, **attrs)


add_distribution("random_uniform", uniform(7, 53) * 3 - 1, low=-1, high=2)
add_distribution("random_uniform", uniform(7, 24), "float32")
add_distribution("random_normal", [1 + normal(i) / 2 for i in range(7)], mean=1, std=0.5)
assert any(abs(normal(i)) > 2 for i in range(40))
add_distribution("random_truncated_normal", [normal(i, 2) for i in range(40)])
add_distribution(
    "random_exponential", [-np.log(1 - two_fractions(i)[0]) / 4 for i in range(7)], rate=4
)
add("random_bernoulli", lambda p: uniform(9, 53) < p, cases.floats(9, low=0, high=1))
add("random_categorical", lambda logits: categorical(logits, 6), cases.floats(2, 4), samples=6)
add(
    "dropout", lambda x: x * (uniform(9, 24) >= 0.4) / 0.6, cases.floats(9), rate=0.4, training=True
)
add(
    "dropout",
    lambda x: x * (uniform(5, 24)[:, None] >= 0.5) * 2,
    cases.floats(5, 2),
    shared_axes=[1],
    training=True,
)
cases.write()
