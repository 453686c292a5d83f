"""Windowed prefill against dense attention with an explicit mask."""

import pytest
import torch
import transformers
from oracles import relative_error
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

from frameblend_ros.kv.window import Window


def dense_kvs(name, embeddings, prefix, block, window):
    """Each layer's raw KVs for the video, from transformers' own modules."""
    model = transformers.AutoModelForImageTextToText.from_pretrained(name).get_decoder()
    hidden = embeddings[None]
    count = len(embeddings)
    kvs = []
    i = torch.arange(count)[:, None]
    j = torch.arange(count)[None]
    block_end = prefix + ((i - prefix) // block + 1) * block
    far_sink = (j < prefix) & (i >= prefix) & (block_end > window)
    visible = (j <= i) & ((j < prefix) | (i - j < window))
    for layer in model.layers:
        attention = layer.self_attn
        normed = layer.input_layernorm(hidden)
        q, k, v = (
            part(normed).view(1, count, -1, attention.head_dim).transpose(1, 2)
            for part in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        kvs.append(torch.stack([k[0], v[0]]).permute(2, 0, 1, 3)[prefix:])
        k, v = (part.repeat_interleave(q.shape[1] // part.shape[1], 1) for part in (k, v))
        near_q, near_k = apply_rotary_pos_emb(q, k, *model.rotary_emb(q, j))
        far_q, _ = apply_rotary_pos_emb(q, k, *model.rotary_emb(q, j * 0 + window - 1))
        scores = torch.where(far_sink, far_q @ k.mT, near_q @ near_k.mT) * attention.scaling
        attended = scores.masked_fill(~visible, -torch.inf).softmax(-1) @ v
        hidden = hidden + attention.o_proj(attended.transpose(1, 2).flatten(2))
        hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
    return torch.stack(kvs)


def prefill_all(window, blocks):
    kvs = []
    for block in blocks:
        kvs.append(window.prefill(block).kv.clone())
        window.advance()
    return torch.cat(kvs, 1)


@pytest.mark.parametrize("family", ["smolvlm", "llava"])
@pytest.mark.parametrize("tokens", [1, 7, 16, 45, 130])
def test_window_equals_dense_masked_attention(make_engine, family, tokens):
    engine = make_engine(family, paper=True)
    backbone = engine.memory.backbone
    torch.manual_seed(tokens)
    blocks = torch.randn(24, backbone.block_tokens, backbone.decoder.hidden_size)
    prefix = backbone.decoder.embed(backbone.template_ids(backbone.prefix_text))
    stream = torch.cat([prefix, *blocks])
    expected = dense_kvs(engine.settings.model, stream, len(prefix), backbone.block_tokens, tokens)
    assert relative_error(prefill_all(Window(backbone, tokens), blocks), expected) < 1e-4


def test_a_window_a_billion_tokens_into_the_stream_gives_the_same_kvs(make_engine):
    backbone = make_engine(paper=True).memory.backbone
    torch.manual_seed(0)
    blocks = torch.randn(5, backbone.block_tokens, backbone.decoder.hidden_size)
    early = Window(backbone, 40)
    late = Window(backbone, 40)
    early.seen = 100
    late.seen = 10**9
    assert relative_error(prefill_all(late, blocks), prefill_all(early, blocks)) < 1e-4
