import numpy as np

from tuplet.encoders.quantisation import LEVELS, Scale, best_steps, quantised


def test_a_quantised_layer_is_near_the_exact_one_and_better_for_its_steps():
    random = np.random.default_rng(0)
    spreads = np.exp(random.normal(0, 1.5, 64))
    inputs = (random.normal(size=(2000, 64)) * spreads + random.normal(0, 5, 64)).astype(np.float32)
    weight, bias = random.normal(size=(32, 64)).astype(np.float32), random.normal(size=32).astype(np.float32)
    exact = inputs @ weight.T + bias
    low, widths = inputs.min(axis=0), np.ptp(inputs, axis=0)

    def errors(step):
        layer = quantised(weight, bias, Scale(low, step, inputs.mean(axis=0)))
        levels = np.round((inputs - low) / step)
        assert levels.max() < LEVELS
        return layer.row_steps * (levels @ layer.weight.T) + layer.bias - exact

    best = errors(best_steps(weight, widths, inputs.var(axis=0)))
    assert best.std() < 0.02 * exact.std(axis=0).mean()
    assert np.abs(best.mean(axis=0)).max() < 0.1 * best.std()
    for plain in (widths / (LEVELS - 1), np.full(64, widths.max() / (LEVELS - 1))):
        assert best.std() < errors(plain).std()
