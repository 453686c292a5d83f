"""`frameblend download`: fetches the models that a configuration needs, for use offline."""

import argparse

from frameblend_ros.cli.options import MODELS, add_settings, settings_from
from frameblend_ros.settings import AUTO


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, MODELS)


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    from frameblend_ros.models.checkpoint import download  # loads torch
    from frameblend_ros.models.region_index import RegionIndex
    from frameblend_ros.models.registry import BACKBONES, choose_model
    from frameblend_ros.models.runtime import Runtime
    from frameblend_ros.models.scene_index import SceneIndex

    model = settings.model
    if model == AUTO:
        model = choose_model(Runtime(settings.device, settings.dtype), prefer_cached=False)
    preset = BACKBONES[download(model, BACKBONES)].preset
    print(model)
    for name, types in (
        ("scene_index", SceneIndex.model_types),
        ("region_index", RegionIndex.model_types),
    ):
        index = getattr(preset if getattr(settings, name) == AUTO else settings, name)
        if index == "none":  # regions need scenes
            break
        download(index, types)
        print(index)
    return 0
