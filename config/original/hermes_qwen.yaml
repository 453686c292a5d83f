# HERMES on Qwen2.5-VL-7B, without FrameBlend.
/**:
  ros__parameters:
    model: Qwen/Qwen2.5-VL-7B-Instruct
    memory: hermes
    cache_budget: 6000
    hermes_reindex: lazy
    repetition_penalty: 1.1
    prefill_window: 0  # each frame attends to the whole compressed cache
    recompute: none
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
