# ReKV on LLaVA-OneVision-7B, without FrameBlend.
/**:
  ros__parameters:
    model: llava-hf/llava-onevision-qwen2-7b-ov-hf
    memory: rekv
    retrieve_frames: 64
    prefill_window: 15000
    recompute: none
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
