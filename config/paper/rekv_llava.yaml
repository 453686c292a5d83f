# FrameBlend on ReKV and LLaVA-OneVision-7B, as the paper runs RVS-Ego. For its other benchmarks:
#   OVO-Bench  --prefill-window 2048
#   RVS-Movie  --prefill-window 196
#   Video-MME  --prefill-window 8192
#   MLVU       --prefill-window 8192
#   EgoSchema  --prefill-window 384
/**:
  ros__parameters:
    model: llava-hf/llava-onevision-qwen2-7b-ov-hf
    memory: rekv
    retrieve_frames: 64
    prefill_window: 196
    recompute: qts
    recompute_budget: 7840
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
