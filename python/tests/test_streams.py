"""Streams and recordings, as Python has them."""

import numpy as np
import polyop
import pytest


@pytest.fixture(params=["opencl", "vulkan"])
def device(request):
    return polyop.Device.shared(request.param)


def test_a_stream_keeps_its_failure_for_finish(device):
    first, second = polyop.Stream(device), polyop.Stream(device)
    table = polyop.tensor([1.0, 2.0], device)
    with first:
        doubled = table * 2
    second.follow(event := first.mark())
    with second:
        polyop.gather(doubled, polyop.tensor([2], device), 0)
    assert event.wait()
    first.finish()
    with pytest.raises(polyop.InvalidArgumentError, match="is 2"):
        second.finish()
    second.finish()
    assert doubled.numpy().tolist() == [2, 4]


def test_an_exception_leaves_the_stream_and_gives_the_recording_up(device):
    stream, x = polyop.Stream(device), polyop.tensor([1.0], device)
    with pytest.raises(KeyError), stream, polyop.Recording(device) as recording:
        x += 1
        raise KeyError
    with stream:
        x += 2
    assert x.item() == 3
    with pytest.raises(polyop.InvalidArgumentError, match="nothing has been recorded"):
        recording.replay()


def test_a_replayed_step_trains_as_the_calls_do(device):
    rng = np.random.default_rng(0)
    x, labels = polyop.tensor(np.zeros((4, 5), "f4"), device), polyop.tensor([0, 1, 2, 1], device)

    def new_state():
        return [polyop.fill(device, shape=(3, 5), value=it) for it in (0.25, 0, 0)]

    def step(weight, *state, number=1, seed=5, rate=0.5):
        kept = polyop.dropout_forward(x, 0.25, seed=seed, is_train=True).output
        logits = kept @ weight.T
        grad = polyop.softmax_cross_entropy_backward(polyop.tensor(1.0, device), logits, labels)
        polyop.optimizer_step(weight, grad.T @ kept, state, number, kind="adam", learning_rate=rate)
        return polyop.softmax_cross_entropy_forward(logits, labels)

    eager, replayed = new_state(), new_state()
    with polyop.Recording(device) as recording:
        loss = step(*replayed)
        with pytest.raises(polyop.NotSupportedError, match="cannot be recorded"):
            loss.item()
    for turn in range(4):
        x.write(rng.standard_normal(x.shape))
        expected = step(*eager, number=turn + 1, seed=5 + turn, rate=0.5 / 2**turn)
        recording.replay(seed_offset=turn, rate_scale=1 / 2**turn)
        assert loss.item() == expected.item()
    np.testing.assert_array_equal(replayed[0].numpy(), eager[0].numpy())
