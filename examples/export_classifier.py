"""Writes one of timm's pretrained classifiers as NAME.onnx, and its classes as imagenet.txt."""

import argparse
from pathlib import Path

import timm
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", help="such as resnet18, mobilenetv2_100 or convnext_tiny")
name = parser.parse_args().name

network = timm.create_model(name, pretrained=True).eval()
image = torch.zeros(1, *network.pretrained_cfg["input_size"])
torch.onnx.export(network, (image,), f"{name}.onnx", external_data=False, verbose=False)
classes = timm.data.ImageNetInfo().label_descriptions()
Path("imagenet.txt").write_text("\n".join(classes) + "\n", "utf-8")
