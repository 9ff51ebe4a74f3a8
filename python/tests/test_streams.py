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


def test_a_replaced_weight_that_is_still_held_stops_the_second_replay(device):
    old, grad = polyop.tensor([0.0], device), polyop.tensor([1.0], device)
    with polyop.Recording(device) as recording:
        new = polyop.sgd(old, grad, 1.0)
    recording.replay()
    with pytest.raises(polyop.InvalidArgumentError, match="still held"):
        recording.replay()
    old[...] = new
    recording.replay()
    assert new.item() == -2


def test_two_states_cannot_start_from_one_tensor(device):
    w, grad = polyop.tensor([1.0], device), polyop.tensor([0.5], device)
    m = v = polyop.tensor([0.25], device)
    with pytest.raises(polyop.InvalidArgumentError, match="two states"), polyop.Recording(device):
        w, m, v = polyop.adam(w, grad, m, v, 0.9, 0.999, 0.9, 0.999, 0.1, 1e-8)[:3]
    m += 1
    assert (w.item(), m.item(), v.item()) == (1, 1.25, 0.25)


def test_a_tensor_that_was_changed_and_then_released_is_refused(device):
    w = polyop.tensor([1.0], device)
    with pytest.raises(polyop.InvalidArgumentError, match="released"), polyop.Recording(device):
        w *= 2
        w = w - 3


def test_a_recording_that_is_given_up_leaves_replaced_weights_as_they_were(device):
    w, grad = polyop.tensor([1.0, 2.0], device), polyop.tensor([1.0, 1.0], device)
    with pytest.raises(KeyError), polyop.Recording(device):
        w = polyop.sgd(polyop.sgd(w, grad, 0.5), grad, 0.5)
        raise KeyError
    assert w.numpy().tolist() == [1, 2]


def test_two_optimizers_on_one_weight_count_their_own_steps(device):
    def step(weight, *states, number=1):
        for state in (states[:2], states[2:]):
            polyop.optimizer_step(weight, grad, state, number, kind="adam", learning_rate=0.1)

    grad = polyop.tensor([0.5], device)
    eager, replayed = ([polyop.tensor([0.0], device) for _ in range(5)] for _ in range(2))
    with polyop.Recording(device) as recording:
        step(*replayed)
    for number in (1, 2, 3):
        step(*eager, number=number)
        recording.replay()
    assert replayed[0].item() == pytest.approx(eager[0].item(), rel=1e-6)


def test_a_backward_call_answers_the_forward_call_that_was_replayed_last(device):
    rng = np.random.default_rng(0)
    x, grad = (polyop.tensor(rng.standard_normal((4, 3), "f4"), device) for _ in range(2))
    scale, mean, variance = (polyop.fill(device, shape=[3], value=it) for it in (1, 0, 1))

    def forward(is_train):
        return polyop.batch_norm_forward(x, 1, scale, None, mean, variance, is_train=is_train)

    def backward():
        return polyop.batch_norm_backward(grad, x, None, 1, scale, None, mean, variance).grad_in

    with polyop.Recording(device) as recording:
        kept = forward(is_train=False)
    for _ in range(2):
        recording.replay()
        np.testing.assert_allclose(backward().numpy(), grad.numpy(), rtol=1e-4)
        forward(is_train=True)
        np.testing.assert_allclose(backward().numpy().sum(0), 0, atol=1e-5)
    np.testing.assert_allclose(kept[0].numpy(), x.numpy(), rtol=1e-4)
    forward(is_train=False)
    refusal = pytest.raises(polyop.InvalidArgumentError, match="in one recording")
    with refusal, polyop.Recording(device):
        backward()


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_bad_label_spares_a_weight_that_arithmetic_updates(device, is_recorded, dtype):
    flat = polyop.tensor([9, 1, 2, 9], device, dtype)
    table, index = polyop.tensor([0.5, 0.25], device), polyop.tensor([1, 0], device)
    scratch = polyop.tensor([0.0, 0.0], device)

    def step():
        weight, own = flat[1:3], polyop.mul(table, table, out=scratch)
        weight -= polyop.gather(table, index, 0)
        flat[:1] = flat[:1] + polyop.gather(flat[3:], index[1:], 0)
        own += polyop.gather(table, index, 0)

    def batched_step():
        with polyop.batch(device):
            step()

    if is_recorded:
        with polyop.Recording(device) as recording:
            step()
    run = recording.replay if is_recorded else batched_step
    run()
    index.write([1, 2])
    with pytest.raises(polyop.InvalidArgumentError, match="is 2"):
        run()
    assert flat.numpy().tolist() == [18, 0.75, 1.5, 9]
    with pytest.raises(polyop.InvalidArgumentError, match="failed"):
        scratch.numpy()
    index.write([1, 0])
    run()
    assert flat.numpy().tolist() == [27, 0.5, 1, 9]
