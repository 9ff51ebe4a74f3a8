"""Other people's models, small enough for a CPU's driver, each with a batch and its loss."""

import copy

import timm
import torch
import torchvision
import transformers
from torch import nn
from torch.nn import functional


def classifying(model, size, batch=4):
    data = torch.randn(batch, 3, size, size), torch.randint(10, (batch,))
    return model, data, lambda model, x, y: functional.cross_entropy(model(x), y)


def resnet18():
    return classifying(torchvision.models.resnet18(num_classes=10), 64)


def mobilenet_v3():
    return classifying(torchvision.models.mobilenet_v3_small(num_classes=10, dropout=0), 64)


def vit():
    model = timm.create_model("vit_tiny_patch16_224", img_size=64, depth=2, num_classes=10)
    return classifying(model, 64)


SIZES = {
    "vocab_size": 200,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def reading(model):
    ids, mask = torch.randint(200, (3, 12)), torch.arange(12) < torch.tensor([[12], [7], [10]])
    data = ids, mask.long(), ids.masked_fill(~mask, -100)
    return model, data, lambda model, ids, mask, y: model(ids, attention_mask=mask, labels=y).loss


def bert():
    config = transformers.BertConfig(**SIZES, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    return reading(transformers.BertForMaskedLM(config))


def llama():
    return reading(
        transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, num_key_value_heads=2))
    )


class Transcriber(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.out = nn.LSTM(8, 16, 2, bidirectional=True), nn.Linear(32, 6)

    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        return self.out(nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0])[0]).log_softmax(2)


def lstm_ctc():
    frames, labels = torch.tensor([20, 11, 16]), torch.tensor([5, 2, 4])
    data = torch.randn(20, 3, 8), torch.randint(1, 6, (3, 5))
    return (
        Transcriber(),
        data,
        lambda model, x, y: functional.ctc_loss(model(x, frames), y, frames, labels),
    )


# At ten times this, a ReLU that rounding turns moves ResNet's losses by 0.1%, on any device.
RATE = 1e-4
NETWORKS = [resnet18, mobilenet_v3, vit, bert, llama, lstm_ctc]


def losses_of(task, device, optimizer=None, wrap=lambda model: model, steps=4):
    model, data, loss_of = task
    model, data = copy.deepcopy(model).to(device).train(), [it.to(device) for it in data]
    step = (optimizer or (lambda own: torch.optim.SGD(own, RATE, 0.9)))(model.parameters())
    run, losses = wrap(model), []
    for _ in range(steps):
        step.zero_grad()
        loss = loss_of(run, *data)
        loss.backward()
        step.step()
        losses.append(loss.detach())
    return torch.stack(losses).cpu()


def assert_same_training(got, expected, tolerance=1e-3):
    """What they have gained agrees too, so that a step which does nothing cannot pass."""
    torch.testing.assert_close(got, expected, rtol=tolerance, atol=0)
    torch.testing.assert_close(
        got[0] - got[-1], expected[0] - expected[-1], rtol=20 * tolerance, atol=0
    )
