# FrameBlend on ReKV and Qwen2.5-VL-7B, as the paper runs RVS-Ego. For its other benchmarks:
#   OVO-Bench  --prefill-window 4096
#   RVS-Movie  --prefill-window 1024
/**:
  ros__parameters:
    model: Qwen/Qwen2.5-VL-7B-Instruct
    memory: rekv
    retrieve_frames: 128  # 64 pairs
    prefill_window: 4096
    recompute: qts
    recompute_budget: 7840
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
