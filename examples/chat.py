"""Chats with a language model in the terminal. It needs Hugging Face's `tokenizers`.

docs/language-models.md says how to get a model.
"""

import argparse
import sys
from pathlib import Path

import polyop
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

START, END = "<|im_start|>", "<|im_end|>"  # ChatML, which SmolLM2 and Qwen speak


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="with model.onnx and tokenizer.json")
    parser.add_argument("--device", help="a selector from `polyop devices`")
    parser.add_argument(
        "--temperature", type=float, default=0.5, help="0 takes the likeliest token"
    )
    parser.add_argument("--top-k", type=int, default=50)
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-tokens", type=int, default=512, help="of one answer")
    return parser.parse_args()


def chat(arguments: argparse.Namespace) -> None:
    model = polyop.Model(arguments.folder / "model.onnx", arguments.device)
    tokenizer = Tokenizer.from_str((arguments.folder / "tokenizer.json").read_text("utf-8"))
    if (end := tokenizer.token_to_id(END)) is None:
        sys.exit(f"chat: the tokenizer has no {END}; change START and END to the model's own marks")
    sampling = {
        name: getattr(arguments, name) for name in ("temperature", "top_k", "top_p", "seed")
    }
    decoder = polyop.Decoder(model, **sampling)
    while True:
        question = input("> ")
        last_turn_end = f"{END}\n" if len(decoder) else ""
        prompt = tokenizer.encode(
            f"{last_turn_end}{START}user\n{question}{END}\n{START}assistant\n"
        )
        stream = DecodeStream()  # which holds back a character's first bytes until it is whole
        for token in decoder.generate(prompt.ids, arguments.max_tokens, stop={end}):
            print(stream.step(tokenizer, token) or "", end="", flush=True)
        print()


if __name__ == "__main__":
    try:
        chat(parse_arguments())
    except (EOFError, KeyboardInterrupt):
        print()
    except (OSError, polyop.Error) as error:
        sys.exit(f"chat: {error}")
