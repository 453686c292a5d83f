# ReKV on Qwen2.5-VL-7B, without FrameBlend.
/**:
  ros__parameters:
    model: Qwen/Qwen2.5-VL-7B-Instruct
    memory: rekv
    retrieve_frames: 128  # 64 pairs
    prefill_window: 15000
    recompute: none
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
