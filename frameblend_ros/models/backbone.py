"""What the engine needs of a video-LLM. A family's own file fills in the rest."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import tokenizers
import torch
from torch import Tensor

from frameblend_ros.models.calibration import Calibration
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.decoder import Decoder
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.positions import Layout
from frameblend_ros.models.prefix import Prefix
from frameblend_ros.models.runtime import Runtime


class Preset(NamedTuple):
    """A family's values for the settings left on auto."""

    window_blocks: int
    retrieve_frames: int
    recent_frames: int
    recompute_blocks: int
    cache_budget: int
    hermes_retrieve_tokens: int
    layer_weight: float
    match_margin: float
    scene_index: str = "google/siglip2-base-patch16-224"
    region_index: str = "google/owlvit-base-patch32"
    calibration: Calibration = Calibration()  # of those two together
    # In HERMES's middle layers: recency's first weight, its fall, and the fall of its decay rate.
    hermes_recency: tuple[float, float, float] = (1.0, 0.9, 19.5)


class Backbone(ABC):
    """A block is the tokens of one frame, or of a pair in a family that pairs them."""

    preset: ClassVar[Preset]
    prefix_text: ClassVar[str]  # all that comes before the video
    question_lead: ClassVar[str]  # plain text between the video's end and the question
    answer_lead: ClassVar[str]  # closes the user's turn and opens the model's
    stop_tokens: ClassVar[tuple[str, ...]]
    frames_per_block = 1

    block_tokens: int
    preprocess: Preprocessor
    video_end: Tensor  # [tokens, hidden size]: embeddings that close the video

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, fps: float) -> None:
        self.runtime = runtime
        self.tokenizer = checkpoint.tokenizer.backend_tokenizer
        # The same vocabulary with no control tokens, so that what a user types stays text.
        self.plain_tokenizer = tokenizers.Tokenizer(self.tokenizer.model)
        self.plain_tokenizer.normalizer = self.tokenizer.normalizer
        self.plain_tokenizer.pre_tokenizer = self.tokenizer.pre_tokenizer
        model = checkpoint.model
        self.decoder = Decoder(model.get_decoder(), model.lm_head, runtime)
        self.prefix = Prefix(self.decoder, self.template_ids(self.prefix_text))
        self.layout = Layout(self.prefix.tokens)
        self.stop_ids = {self.tokenizer.token_to_id(token) for token in self.stop_tokens}
        self.video_end = self.decoder.embed([])

    @abstractmethod
    def encode(self, pictures: list[Tensor], t: float) -> Tensor:
        """Turn one block's pictures, from `upload`, into [block tokens, hidden size].

        `t` is in seconds since the mission's first frame. The next call may overwrite the result.
        """

    def blocks_for(self, frames: int) -> int:
        return math.ceil(frames / self.frames_per_block)

    def template_ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def text_ids(self, text: str) -> list[int]:
        return self.plain_tokenizer.encode(text).ids

    def word_ids(self, word: str) -> list[int]:
        """The tokens that spell a whole word, with or without a capital and a space before it."""
        forms = (space + form for space in ("", " ") for form in (word, word.capitalize()))
        return [ids[0] for ids in map(self.text_ids, forms) if len(ids) == 1]

    def prompt(self, question: str, answer_start: str = "") -> Tensor:
        """The embeddings of all that follows the video."""
        ids = self.text_ids(self.question_lead + question) + self.template_ids(self.answer_lead)
        if answer_start:
            joiner = "" if self.answer_lead[-1].isspace() else " "
            ids += self.text_ids(joiner + answer_start)
        return torch.cat([self.video_end, self.decoder.embed(ids)])
