"""Fine-tunes a pretrained classifier on photos, which lie in a folder for each class.

pip install timm tqdm
python examples/fine_tune.py photos/        # photos/cats/a.jpg, photos/dogs/b.png, ...
"""

import argparse
import random
import sys
from pathlib import Path
from typing import Any

import polyop.torch  # noqa: F401
import timm
import torch
from PIL import Image, ImageOps
from torch.utils.data import DataLoader, Subset
from torchvision.datasets import ImageFolder
from tqdm import tqdm

HELD_BACK = 5  # one photo in so many is for checking


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k", help="one of timm's")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--size", type=int, help="of the photos' side; by default the model's")
    parser.add_argument(
        "--rate", type=float, default=1e-3, help="of learning; a tenth of it below the head"
    )
    parser.add_argument("--device", default="polyop")
    parser.add_argument("--compile", action="store_true", help="fuse and replay the passes")
    parser.add_argument("--output", type=Path, default=Path("classifier.pt"))
    arguments = parser.parse_args()
    if min(arguments.epochs, arguments.batch - 1) < 1:
        parser.error("--epochs must be 1 or more, and --batch 2 or more")
    if arguments.output.exists() or not arguments.output.parent.is_dir():
        parser.error(f"{arguments.output} must be a new file in a folder that exists; see --output")
    return arguments


def open_photo(path: str) -> Any:
    """Upright, as a phone's photo often is not."""
    try:
        with Image.open(path) as photo:
            return ImageOps.exif_transpose(photo).convert("RGB")
    except OSError as error:
        sys.exit(f"{path} cannot be read as a photo: {error}")


def is_photo(path: str) -> bool:
    """Not the hidden files that macOS leaves beside each."""
    file = Path(path)
    return (
        not file.name.startswith(".")
        and Image.registered_extensions().get(file.suffix.lower()) in Image.OPEN
    )


def photos_in(folder: Path, transform: Any = None) -> Any:
    try:
        photos = ImageFolder(folder, transform, loader=open_photo, is_valid_file=is_photo)
    except OSError as error:
        sys.exit(f"{folder} must hold a folder of photos for each class: {error}")
    if len(photos.classes) < 2 or len(photos) < HELD_BACK:
        sys.exit(f"{folder} must hold 2 classes or more, and {HELD_BACK} photos or more")
    return photos


def loaders_for(model: Any, arguments: argparse.Namespace) -> tuple[Any, Any]:
    config = timm.data.resolve_model_data_config(model)
    if arguments.size:
        config["input_size"] = (3, arguments.size, arguments.size)
    varied = photos_in(
        arguments.folder, timm.data.create_transform(**config, is_training=True, scale=(0.5, 1))
    )
    plain = photos_in(arguments.folder, timm.data.create_transform(**config))
    learnt = Subset(varied, [it for it in range(len(varied)) if it % HELD_BACK])
    checked = Subset(plain, range(0, len(plain), HELD_BACK))
    batch = min(arguments.batch, len(learnt))
    return DataLoader(learnt, batch, shuffle=True, drop_last=True), DataLoader(checked, batch)


def accuracy_of(model: Any, loader: Any, device: str) -> float:
    model.eval()
    with torch.no_grad():
        hits = sum((model(x.to(device)).argmax(1) == y.to(device)).sum() for x, y in loader)
    return float(hits) / len(loader.dataset)


def main() -> None:
    arguments = parse_arguments()
    torch.manual_seed(0)
    random.seed(0)  # timm crops with it
    device, classes = arguments.device, photos_in(arguments.folder).classes
    model = timm.create_model(arguments.model, pretrained=True, num_classes=len(classes)).to(device)
    learnt, checked = loaders_for(model, arguments)
    head = set(model.get_classifier().parameters())
    body = [it for it in model.parameters() if it not in head]
    groups = [
        {"params": list(model.get_classifier().parameters())},
        {"params": body, "lr": arguments.rate / 10},
    ]
    optimizer = torch.optim.AdamW(groups, arguments.rate)
    run = torch.compile(model, backend="polyop") if arguments.compile else model

    for epoch in range(1, arguments.epochs + 1):
        model.train()
        with tqdm(learnt, f"epoch {epoch}", unit="batch", leave=False) as bar:
            for x, y in bar:
                optimizer.zero_grad()
                loss = torch.nn.functional.cross_entropy(run(x.to(device)), y.to(device))
                loss.backward()
                optimizer.step()
                bar.set_postfix(loss=f"{loss.item():.3f}")
        print(f"epoch {epoch}: {accuracy_of(model, checked, device):.0%} of held-back photos right")

    saved = {"version": 1, "model": arguments.model, "classes": classes}
    torch.save(saved | {"weights": model.cpu().state_dict()}, arguments.output)
    print(f"wrote {arguments.output}")


if __name__ == "__main__":
    main()
