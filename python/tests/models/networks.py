"""Networks as people write them in PyTorch, with random weights."""

import torch
from torch import nn
from torch.nn import functional as fn

from bench import networks


def calibrated(network, example):
    """Gives each batch norm the statistics of its input and a random scale and bias. The defaults
    are the identity, and let a deep network's signal die away."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, 0.5, 0.5)
    with torch.no_grad():
        network.train()(example)
    return network.eval()


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def mobilenet_v2():
    return calibrated(networks.mobilenet_v2(), torch.randn(4, 3, 64, 64))


class UNet(nn.Module):
    """Each of its three ways up is of another kind."""

    def __init__(self, width=8):
        super().__init__()

        def level(inputs, outputs):
            first = nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
            second = nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
            return nn.Sequential(*first, *second)

        widths = [width << depth for depth in range(4)]
        self.down = nn.ModuleList(map(level, [3, *widths], widths))
        self.upsample = nn.ModuleList(
            [
                nn.ConvTranspose2d(widths[3], widths[3], 2, stride=2),
                nn.Upsample(scale_factor=2, mode="bilinear"),
                nn.Upsample(scale_factor=2, mode="nearest"),
            ]
        )
        self.up = nn.ModuleList(level(3 * it, it) for it in reversed(widths[:3]))
        self.classes = nn.Conv2d(width, 5, 1)

    def forward(self, x):
        x, skipped = self.down[0](x), []
        for down in self.down[1:]:
            skipped.append(x)
            x = down(fn.max_pool2d(x, 2))
        for upsample, up in zip(self.upsample, self.up, strict=True):
            x = up(torch.cat([skipped.pop(), upsample(x)], 1))
        return self.classes(x)


def unet():
    return calibrated(UNet(), torch.randn(4, 3, 32, 32))


class BidirectionalLstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(24, 32, num_layers=2, bidirectional=True, batch_first=True)
        self.tags = nn.Linear(64, 10)

    def forward(self, x):
        output, (hidden, cell) = self.lstm(x)
        return self.tags(output), hidden, cell


def transformer_encoder():
    layer = nn.TransformerEncoderLayer(64, 4, 128, activation="gelu", batch_first=True)
    encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    for parameter in encoder.parameters():  # the layers start as copies, with biases of zero
        parameter.data += 0.05 * torch.randn_like(parameter)
    return encoder


class Decoder(nn.Module):
    """A GPT's block. Its causal mask is made as the length is known."""

    def __init__(self, width=64, heads=4):
        super().__init__()
        self.heads = heads
        self.positions = nn.Embedding(32, width)
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        inner = nn.Linear(width, 2 * width), nn.GELU("tanh"), nn.Linear(2 * width, width)
        self.projection, self.mlp = nn.Linear(width, width), Residual(nn.LayerNorm(width), *inner)

    def forward(self, x):
        batch, length, width = x.shape
        x = x + self.positions(torch.arange(length))
        parts = self.qkv(self.norm(x)).split(width, -1)
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in parts)
        y = fn.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.mlp(x + self.projection(y.transpose(1, 2).reshape(x.shape)))


class Gru(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.gru = nn.Conv1d(24, 24, 3, padding=2, dilation=2), nn.GRU(24, 32, 2)

    def forward(self, x):
        output, hidden = self.gru(self.conv(x.transpose(1, 2)).permute(2, 0, 1))
        return output.log_softmax(-1), hidden


class SqueezeExcite(nn.Sequential):
    def __init__(self, width):
        squeeze = nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, 4, 1), nn.SiLU()
        super().__init__(*squeeze, nn.Conv2d(4, width, 1), nn.Hardsigmoid())

    def forward(self, x):
        return x * super().forward(x)


class ChannelsLast(nn.Sequential):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def image_to_image(width=16):
    """Blocks of style transfer, EfficientNet, ConvNeXt and super-resolution, in that order."""
    mlp = nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
    return nn.Sequential(
        *(nn.ReflectionPad2d(1), nn.Conv2d(3, width, 3), nn.InstanceNorm2d(width, affine=True)),
        *(nn.PReLU(width), nn.AvgPool2d(3, 2, 1), nn.GroupNorm(4, width), nn.Hardswish()),
        SqueezeExcite(width),
        Residual(nn.Conv2d(width, width, 7, padding=3, groups=width), ChannelsLast(*mlp)),
        *(nn.LeakyReLU(0.2), nn.PixelShuffle(2), nn.Tanh()),
    )
