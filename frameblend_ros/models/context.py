"""What the model sees while it answers: the prefix, each layer's own video tokens, then text."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from frameblend_ros.models.attention import whole
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.one_token import OneToken
from frameblend_ros.models.positions import Rotation, rotate

NO_TOKEN = -1  # the id of a slot that has no source embedding
GRAPHED_LENGTHS = (1, 32, 64, 128)  # text is padded to one of these; longer text runs ungraphed
PROBE_LENGTH = 32  # likewise, for the bare question


def overwrite(
    slots: Tensor, tokens: Tensor, targets: Tensor, fresh: Tensor, cos: Tensor, sin: Tensor
) -> None:
    """Replace the slots whose tokens are among the sorted targets with their rotated fresh KVs."""
    rows = torch.searchsorted(targets, tokens).clamp_(max=len(targets) - 1)
    chosen = (targets[rows] == tokens)[:, None, :, None]
    keys, values = fresh.gather(0, rows[:, None, :, None].expand_as(slots)).unbind(1)
    slots.copy_(torch.where(chosen, torch.stack((rotate(keys, cos, sin), values), 1), slots))


def _padded(text: Tensor, length: int) -> Tensor:
    return (
        text
        if len(text) == length
        else torch.nn.functional.pad(text, (0, 0, 0, length - len(text)))
    )


class Context:
    """One preallocated cache, filled anew for each question. Keys are rotated as they enter.

    Token ids and places are [video tokens, 1], or [video tokens, KV heads] where heads differ.
    """

    def __init__(self, backbone: Backbone, video_tokens: int, text_tokens: int) -> None:
        self.decoder = backbone.decoder
        self.layout = backbone.layout
        self.runtime = backbone.runtime
        self.start = backbone.prefix.tokens
        self.text_tokens = text_tokens
        slots = self.start + video_tokens + text_tokens + GRAPHED_LENGTHS[-1]
        cache = self.decoder.new_cache(slots)
        if not self.runtime.cuda:  # a CPU prefetches better when each head's slots are adjacent
            cache = cache.view(len(cache), *cache.shape[2:4], slots, -1).permute(0, 3, 1, 2, 4)
        cache[:, : self.start] = backbone.prefix.rotated
        self.caches = cache.unbind()
        nothing = torch.empty(0, 1, dtype=torch.long, device=self.runtime.device)
        self.tokens = [nothing] * len(self.caches)
        self.places = [nothing] * len(self.caches)
        self.text_slots = [self.start] * len(self.caches)  # where each layer's text begins
        self.text_positions = torch.full((len(self.caches),), self.start, device=nothing.device)
        self.text_length = 0
        self.poll: Callable[[], None] = lambda: None  # between layers; raises to end a question
        self.overwrite_slots = self.runtime.fused(overwrite)
        self.graphed_text = self.runtime.graphed(self._run_text)
        int8 = self.runtime.precision == "int8"
        self.one_token = OneToken(self.decoder, self.caches) if int8 else None
        # Each step's outputs are copied before the next runs, so all can share their memory.
        pool = torch.cuda.graph_pool_handle() if self.runtime.fast else None
        self.graphed_probes = {
            index: self.runtime.graphed(partial(self._probe_step, index), pool)
            for index in range(1, len(self.caches))
        }
        self.placed: tuple[Tensor, Rotation, Tensor] | None = None

    def video(self, layer: int, tokens: int | None = None) -> Tensor:
        """A layer's video slots, or its first `tokens` slots, to fill before calling `arrange`."""
        count = len(self.tokens[layer]) if tokens is None else tokens
        return self.caches[layer][self.start : self.start + count]

    def arrange(self, layer: int, tokens: Tensor, places: Tensor | None = None) -> None:
        """Declare whose raw KVs a layer's slots now hold, and rotate them. Drops any text."""
        self.tokens[layer] = tokens = tokens.contiguous().to(self.runtime.device, non_blocking=True)
        self.places[layer] = self.layout.pack(tokens) if places is None else places
        self.text_slots[layer] = self.start + len(tokens)
        self.drop_text()
        if not len(tokens):
            self.text_positions[layer] = self.start
            return
        rotation, self.text_positions[layer] = self._placing(self.places[layer])
        keys = self.video(layer)[:, 0]
        keys.copy_(self.decoder.rotate(keys, *rotation))

    def clear(self) -> None:
        for layer, tokens in enumerate(self.tokens):
            self.arrange(layer, tokens[:0])

    def append_video(self, hidden: Tensor) -> None:
        """Prefill a block that the memory does not hold, after each layer's video."""
        decoder = self.decoder
        grain = self.layout.grain
        steps = torch.arange(len(hidden), device=hidden.device)
        for layer, cache in zip(decoder.layers, self.caches, strict=True):
            self.poll()
            index = layer.index
            earlier = self.places[index]
            after = (earlier.max() // grain + 1) * grain if len(earlier) else 0
            places = (after + steps)[:, None]
            slots = self.text_slots[index] + steps
            queries = decoder.remember(layer.project(hidden), self.rotation(places), cache, slots)
            self.places[index] = torch.cat([earlier, places.expand(-1, earlier.shape[1])])
            self.text_slots[index] += len(hidden)
            self.text_positions[index] = self.layout.positions(places).max() + 1
            hidden = layer.finish(hidden, self.attend(index, queries))
        self.drop_text()

    def drop_text(self) -> None:
        self.text_length = 0

    def _placing(self, places: Tensor) -> tuple[Rotation, Tensor]:
        """The rotation and the next free position. Layers that share `places` share the work."""
        if self.placed is None or self.placed[0] is not places:
            positions = self.layout.positions(places)
            self.placed = places, self.decoder.rope.at(positions), positions.max() + 1
        return self.placed[1:]

    def rotation(self, places: Tensor) -> Rotation:
        return self.decoder.rope.at(self.layout.positions(places))

    def overwrite(self, layer: int, targets: Tensor, fresh: Tensor) -> None:
        """Give the targets that this layer holds their fresh raw KVs. Nothing is added."""
        if len(self.tokens[layer]):
            rotation, _ = self._placing(self.places[layer])
            self.overwrite_slots(self.video(layer), self.tokens[layer], targets, fresh, *rotation)

    def places_of(self, layer: int, targets: Tensor) -> Tensor:
        """Where tokens sit in a layer. Those that it lacks fall between their neighbours."""
        tokens = self.tokens[layer][:, 0]
        places = self.places[layer][:, 0]
        return self.layout.interpolate(
            targets, tokens[tokens != NO_TOKEN], places[tokens != NO_TOKEN]
        )[:, None]

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        """Attend to a layer's prefix and video, as if the rotated queries were its last tokens."""
        bounds = whole(self.text_slots[layer], queries.device)
        return self.runtime.attention.causal(queries, self.caches[layer], bounds)

    def probe(self, question: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Run a question through the layers, leaving nothing of it behind.

        Yields each layer's index and mean raw query [KV heads, heads per group, head size]. The
        caller fills that layer before asking for the next, since the next query depends on it.
        """
        decoder = self.decoder
        count = len(question)
        graphed = self.runtime.fast and count <= PROBE_LENGTH
        hidden = _padded(question, PROBE_LENGTH) if graphed else question
        qkv = decoder.layers[0].project(hidden)
        for index in range(len(decoder.layers)):
            if index:
                step = self.graphed_probes[index] if graphed else partial(self._probe_step, index)
                bounds = whole(self.text_slots[index - 1] + len(hidden), hidden.device)
                hidden, qkv = step(hidden, qkv, bounds)
            self.poll()
            query = qkv[:count, : decoder.heads].mean(0, dtype=torch.float32)
            yield index, query.unflatten(0, (decoder.kv_heads, -1))

    def _probe_step(
        self, index: int, hidden: Tensor, qkv: Tensor, bounds: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Finish the layer before `index`, and project for this one."""
        decoder = self.decoder
        cache = self.caches[index - 1]
        steps = torch.arange(len(hidden), device=hidden.device)
        rotation = decoder.rope.at((steps + self.text_positions[index - 1])[:, None, None])
        queries = decoder.remember(qkv, rotation, cache, steps + (bounds[1] - len(hidden)))
        attended = self.runtime.attention.causal(queries, cache, bounds)
        hidden = decoder.layers[index - 1].finish(hidden, attended)
        return hidden, decoder.layers[index].project(hidden)

    def extend(self, text: Tensor) -> Tensor:
        """Append text embeddings, and return the logits [vocabulary] after the last."""
        count = len(text)
        earlier = self.text_length
        self.text_length += count
        if self.one_token and count == 1:
            rotation = self.decoder.rope.at(self.text_positions[:, None] + earlier)
            return self.one_token(text, [slot + earlier for slot in self.text_slots], rotation)
        counters = torch.tensor([earlier, count - 1, *self.text_slots])
        if not self.runtime.fast or count > GRAPHED_LENGTHS[-1]:
            return self._run_text(text, counters.to(text.device))
        length = next(length for length in GRAPHED_LENGTHS if length >= count)
        return self.graphed_text(_padded(text, length), counters)

    def _run_text(self, hidden: Tensor, counters: Tensor) -> Tensor:
        earlier = counters[0]
        last = counters[1:2]
        text_slots = counters[2:]
        steps = torch.arange(len(hidden), device=hidden.device) + earlier
        slots = text_slots[:, None] + steps  # [layers, tokens]
        bounds = torch.nn.functional.pad(slots[:, -1:] + 1, (1, 0)).int()
        cos, sin = self.decoder.rope.at((self.text_positions[:, None] + steps)[..., None, None])
        remember = self.decoder.remember
        attend = self.runtime.attention.causal
        for layer, cache, layer_slots, layer_bounds, rotation in zip(
            self.decoder.layers, self.caches, slots, bounds, map(Rotation, cos, sin), strict=True
        ):
            queries = remember(layer.project(hidden), rotation, cache, layer_slots)
            hidden = layer.finish(hidden, attend(queries, cache, layer_bounds))
        return self.decoder.logits(hidden.index_select(0, last))[0]
