"""With nothing windowed or evicted, the engine is transformers' own model."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from oracles import first_logits, relative_error, transformers_inputs, transformers_logits
from PIL import Image
from tiny_models import FAMILIES, frames, picture

from frameblend_ros.models.linear import int8_available
from frameblend_ros.models.pixels import upload
from frameblend_ros.models.towers import attend_in_bfloat16

QUESTION = "What colour was the box?"
UNLIMITED = {"prefill_window": 2048, "retrieve_frames": 16, "recompute_budget": 2048}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "values",
    [
        {"recompute": "none"},
        {"recompute": "qts"},
        {"recompute": "qts", "prefill_window": 8},
        {"recompute": "cacheblend", "prefill_window": 8, "cacheblend_ratio": 1},
        {"recompute": "qts", "prefill_window": 8, "memory": "hermes"},
        {"recompute": "none", "prefill_window": 0, "memory": "hermes"},
    ],
    ids=lambda values: "-".join(map(str, values.values())),
)
def test_logits_equal_transformers(make_engine, family, values):
    engine = make_engine(family, seen=7, paper=True, **{**UNLIMITED, **values})
    expected = transformers_logits(engine, frames(7), QUESTION)
    assert relative_error(first_logits(engine, QUESTION), expected) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_livevlm_equals_transformers_while_all_frames_are_protected(make_engine, family):
    engine = make_engine(family, seen=2, paper=True, memory="livevlm", prefill_window=0)
    expected = transformers_logits(engine, frames(2), QUESTION)
    assert relative_error(first_logits(engine, QUESTION), expected) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_equal_generate(make_engine, family):
    engine = make_engine(family, seen=6, paper=True, **UNLIMITED)
    model, inputs = transformers_inputs(engine, frames(6), QUESTION)
    backbone = engine.memory.backbone
    deltas = []
    ids = model.generate(**inputs, max_new_tokens=8, eos_token_id=list(backbone.stop_ids))
    expected = backbone.tokenizer.decode(ids[0, inputs["input_ids"].shape[1] :].tolist())
    answer = engine.ask(QUESTION, deltas.append)
    assert answer.text == "".join(deltas) == expected.rstrip("\ufffd").strip() != ""


@pytest.mark.parametrize("dtype, bound", [("int8", 0.15), ("bfloat16", 0.1), ("float16", 0.02)])
def test_reduced_precision_stays_close(make_engine, dtype, bound):
    if dtype == "int8" and not int8_available():
        pytest.skip("this CPU has no int8 kernel")
    engine = make_engine(seen=4, paper=True, dtype=dtype, **UNLIMITED)
    expected = transformers_logits(engine, frames(4), QUESTION)
    assert 0 < relative_error(first_logits(engine, QUESTION), expected) < bound


def test_checkpoints_load_in_the_layouts_that_were_published(make_engine, tiny_model, tmp_path):
    """Qwen2.5-VL's config is flat, with `rope_scaling`, and large models come in shards."""
    folder = shutil.copytree(tiny_model("qwen"), tmp_path / "qwen")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    assert {"model.layers.0.self_attn.q_proj.bias", "visual.merger.ln_q.weight"} <= set(weights)
    (folder / "model.safetensors").unlink()
    shards = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(weights)}
    for shard in set(shards.values()):
        part = {name: weights[name] for name in weights if shards[name] == shard}
        safetensors.torch.save_file(part, folder / shard)
    index = {"metadata": {}, "weight_map": shards}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    config = json.loads((folder / "config.json").read_text())
    config = {**config.pop("text_config"), **config, "rope_theta": 1e4}
    sections = config.pop("rope_parameters")["mrope_section"]
    config["rope_scaling"] = {"type": "mrope", "mrope_section": sections}
    (folder / "config.json").write_text(json.dumps(config))
    published = make_engine(model=folder, seen=4)
    saved = make_engine("qwen", seen=4)
    assert first_logits(published, QUESTION).equal(first_logits(saved, QUESTION))


@pytest.mark.parametrize("size", [(40, 56), (480, 640)])
@pytest.mark.parametrize("named", [Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
def test_the_resize_is_the_one_that_the_processor_names(
    make_engine, tiny_model, tmp_path, size, named
):
    config = shutil.copytree(tiny_model("llava"), tmp_path / "model") / "preprocessor_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"resample": named}))
    backbone = make_engine(model=config.parent).memory.backbone
    rgb = picture(0, size)
    resized = np.array(Image.fromarray(rgb).resize((60, 60), named))
    expected = torch.from_numpy(resized).permute(2, 0, 1) / 127.5 - 1
    pixels = backbone.preprocess(upload(rgb, backbone.runtime))
    assert torch.allclose(pixels, expected, atol=2.1 / 127.5)


def test_scene_index_equals_transformers(make_engine):
    engine = make_engine()
    index = engine.indexes.scenes
    name = engine.settings.scene_index
    picture = torch.from_numpy(frames(1)[0].rgb).permute(2, 0, 1)
    ids = index.tokenizer("a box", padding="max_length", max_length=16, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name)
    expected = model(input_ids=ids.input_ids, pixel_values=index.preprocess(picture)[None])
    assert relative_error(index.picture_vector(picture), expected.image_embeds[0]) < 1e-4
    assert relative_error(index.text_vector("A box"), expected.text_embeds[0]) < 1e-4


def test_region_index_equals_transformers(make_engine, tiny_model):
    name = tiny_model("owlvit")
    index = make_engine(region_index=name).indexes.regions
    picture = torch.from_numpy(frames(1)[0].rgb).permute(2, 0, 1)
    ids = index.tokenizer("a photo of a box", return_tensors="pt").input_ids
    ids[0, -1] = ids.max() + 1  # it pools at the highest id, which a real tokenizer puts last
    index.tokenizer = lambda *_, **__: {"input_ids": ids[0].tolist()}
    model = transformers.OwlViTForObjectDetection.from_pretrained(name)
    expected = model(input_ids=ids, pixel_values=index.preprocess(picture)[None])
    corners = transformers.image_transforms.center_to_corners_format(expected.pred_boxes[0])
    vectors, offsets, boxes = index.regions(picture)
    distances = torch.cdist(boxes, corners.clamp(0, 1))
    assert len(boxes) == 64 and distances.amin(1).max() < 2e-3
    logits = vectors @ index.name_vector("box") + offsets
    errors = (logits[:, None] - expected.logits[0, :, 0]).abs().where(distances < 2e-3, torch.inf)
    assert errors.amin(1).max() < 1e-3 * expected.logits.abs().max()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_block_that_the_memory_lacks_joins_the_context_as_if_it_held_it(make_engine, family):
    engine = make_engine(family, seen=4, paper=True, **UNLIMITED)
    backbone = engine.memory.backbone
    added = frames(backbone.frames_per_block, first=4)
    first_logits(engine, QUESTION)
    pictures = [upload(frame.rgb, backbone.runtime) for frame in added]
    engine.memory.context.append_video(backbone.encode(pictures, added[0].t))
    logits = engine.memory.context.extend(backbone.prompt(QUESTION))
    assert relative_error(logits, transformers_logits(engine, frames(4) + added, QUESTION)) < 1e-4


def test_a_towers_attention_in_bfloat16_stays_close():
    torch.manual_seed(0)
    qkv = torch.randn(3, 5, 24, 16) * torch.tensor([3.0, 1, 1]).view(3, 1, 1, 1)
    expected = torch.nn.functional.scaled_dot_product_attention(*qkv)
    assert relative_error(attend_in_bfloat16(*qkv), expected) < 0.02
