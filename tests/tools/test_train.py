import numpy as np
import pytest

import vgg16

torch = pytest.importorskip("torch", reason="needs tools/requirements-torch.txt")
import train  # noqa: E402


def test_the_export_reproduces_the_trained_network(tmp_path, monkeypatch, images, true_logits):
    monkeypatch.setattr(train, "PEAK_LEARNING_RATE", 0.01)  # Seven images cannot bear the real one.
    torch.manual_seed(0)
    network = train.make_network().to(memory_format=torch.channels_last)
    train.train(network, torch.from_numpy(images), torch.arange(len(images)), epochs=10, batch=7)
    vgg16.write_network(tmp_path / "network.bin", train.folded_parameters(network))

    expected = network(torch.from_numpy(images)).relu().numpy(force=True)
    assert expected.max() > 0.01
    np.testing.assert_allclose(true_logits(tmp_path / "network.bin", images), expected, atol=1e-4)


def test_augmentation_shifts_mirrors_and_blanks():
    torch.manual_seed(0)
    column_numbers = torch.arange(1.0, 33).expand(500, 3, 32, 32)
    augmented = train.augment(column_numbers)

    blanks = (augmented[:, 0] == 0).sum((1, 2))
    assert (blanks.min(), blanks.max()) == (7 * 7, 13 * 13)
    rows = augmented[:, 0].amax(1)
    mirrored = rows[:, 17] < rows[:, 16]
    assert 200 < mirrored.sum() < 300
    assert set(rows[~mirrored, 16].tolist()) == set(range(17 - 4, 17 + 5))
