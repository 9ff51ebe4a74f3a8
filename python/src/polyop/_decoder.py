"""Writing with a language model."""

from __future__ import annotations

import operator
from collections.abc import Container, Iterable, Iterator
from ctypes import byref, c_int64
from typing import NoReturn

from . import _abi as abi
from . import _arguments as convert
from ._library import Handle, check, library
from ._model import Model


class DecoderHandle(Handle):
    pass


class Decoder:
    """One text that a language model writes, with its cache on the device.

    The options are those of PolyopDecoderOptions: by default it takes the likeliest token.
    len() is the number of tokens in the text.
    """

    __slots__ = ("_handle", "_model")

    def __init__(
        self,
        model: Model,
        *,
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not isinstance(model, Model):
            raise convert.wrong_type(model, "a polyop.Model", "Decoder: model")
        options = convert.sized(abi.PolyopDecoderOptions)
        options.temperature, options.top_p = temperature, top_p
        options.top_k, options.seed = top_k, seed
        library.release_with(DecoderHandle, "polyop_decoder_release")
        self._model, self._handle = model, DecoderHandle()
        check(library.polyop_decoder_create(model._handle, byref(options), byref(self._handle)))

    def step(self, tokens: Iterable[int]) -> int:
        """Adds the tokens to the text, and gives the one that follows, which it does not add."""
        given = [max(-(2**63), min(operator.index(token), 2**63 - 1)) for token in tokens]
        array, chosen = (c_int64 * len(given))(*given), c_int64()
        status = library.polyop_decoder_step(self._handle, array, len(given), byref(chosen))
        self._model._interrupts.check(status)
        return chosen.value

    def generate(
        self, prompt: Iterable[int], max_tokens: int, stop: Container[int] = ()
    ) -> Iterator[int]:
        """Yields up to so many tokens, and ends before one of `stop`.

        The text then has the prompt and all that was yielded, so the next prompt can follow it.
        """
        token = self.step(prompt)
        for _ in range(max_tokens):
            if token in stop:
                return
            following = self.step([token])
            yield token
            token = following

    def rewind(self, length: int) -> None:
        """Forgets all but the first so many tokens."""
        check(library.polyop_decoder_rewind(self._handle, operator.index(length)))

    def __len__(self) -> int:
        return int(library.polyop_decoder_length(self._handle))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Decoder cannot be copied or pickled")
