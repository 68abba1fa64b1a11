"""Einsum, as a transpose or as one matrix product."""

import random
from typing import Any

import numpy as np
import pytest

from engines import Engines, RefusalError, assert_close, noise
from net import Net
from test_run import check, run

SIZES = {"a": 2, "B": 3, "c": 4, "d": 1, "e": 5}


def shuffled(chance: random.Random, letters: str) -> str:
    return "".join(chance.sample(letters, len(letters)))


@pytest.mark.parametrize("seed", range(40))
def test_a_seeded_product_matches_numpy(engines: Engines, seed: int) -> None:
    chance = random.Random(seed)
    roles = {letter: chance.choice(["lro", "lo", "ro", "lr"]) for letter in SIZES}
    left, right, result = (
        shuffled(chance, "".join(letter for letter in SIZES if part in roles[letter]))
        for part in "lro"
    )
    batch = chance.choice([1, 2])
    net = Net(batch, 240)
    images = noise(2, 240)

    def operand(term: str, *, constant: bool, start: int) -> tuple[str, Any, Any]:
        shape = [SIZES[letter] for letter in term]
        if constant:
            return term, *[np.asarray(net.weights(1, *shape)[0])] * 2
        end = start + int(np.prod(shape))
        net.node("Slice", "x", [start], [end], [1])
        return (
            "..." + term,
            net.then("Reshape", [batch, *shape]),
            images[:, start:end].reshape(2, *shape),
        )

    constant = chance.choice([None, 0, 1])
    terms, names, arrays = zip(
        operand(left, constant=constant == 0, start=0),
        operand(right, constant=constant == 1, start=120),
        strict=True,
    )
    equation = " , ".join(terms) + ("" if seed % 4 == 0 else f"->...{result}")
    net.node("Einsum", *names, equation=equation)
    expected = np.einsum(equation, *arrays).reshape(2, -1)
    for found in engines.results(engines.save(net.model()), images):
        assert_close(found, expected)


def test_attention_in_an_open_batch_is_one_layer(engines: Engines) -> None:
    net = Net("n", 2, 5, 4)
    net.then("Einsum", "x", equation="bhid,bhjd->bhij")
    net.then("Softmax")
    net.then("Einsum", "x", equation="bhij,bhjd->bhid")
    net.then("Einsum", equation="bhid->ibhd")
    check(engines, net.model(), x=noise(3, 2, 5, 4))
    net.nodes.pop()
    assert any("Einsum2" in layer for layer in engines.fused_layers(engines.save(net.model())))
    assert not any("Softmax" in layer for layer in engines.fused_layers(engines.save(net.model())))


@pytest.mark.parametrize("batch", [3, "n"])
@pytest.mark.parametrize("equation", ["bi,bj->ij", "ai,bi->ab"])
def test_images_may_not_meet(engines: Engines, batch: int | str, equation: str) -> None:
    net = Net(batch, 3)
    net.then("Einsum", "x", equation=equation)
    with pytest.raises(RefusalError, match=r"across the images|images of a batch apart"):
        run(engines, net.model(), {"x": noise(3, 3)})


@pytest.mark.parametrize(
    ("equation", "operands", "cause"),
    [
        ("bii->bi", 1, "repeats a subscript"),
        ("bij->bi", 1, "sums an axis of one operand alone"),
        ("bij,bkl->bik", 2, "sums an axis of one operand alone"),
        ("bij,bji->b", 2, "cannot multiply"),
        ("bij,bij,bij->bij", 3, "more than two operands"),
        ("bij", 2, "too few terms"),
        ("bij,bij", 1, "input 2 is missing"),
        ("bi->ib", 1, "does not suit"),
        ("bij->bik", 1, "no operand has"),
        ("b.j", 1, "cannot be read"),
    ],
)
def test_any_other_equation_is_refused(
    engines: Engines, equation: str, operands: int, cause: str
) -> None:
    net = Net(1, 2, 3)
    net.node("Einsum", *["x"] * operands, equation=equation)
    with pytest.raises(RefusalError, match=cause):
        engines.reference(engines.save(net.model()), noise(1, 2, 3))
