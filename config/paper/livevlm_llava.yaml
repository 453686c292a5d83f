# FrameBlend on LiveVLM and LLaVA-OneVision-7B, as the paper runs RVS-Ego. For its other benchmarks:
#   OVO-Bench  --prefill-window 196
#   RVS-Movie  --prefill-window 4096
#   Video-MME  --prefill-window 2048
#   MLVU       --prefill-window 4096
#   EgoSchema  --prefill-window 512
/**:
  ros__parameters:
    model: llava-hf/llava-onevision-qwen2-7b-ov-hf
    memory: livevlm
    cache_budget: 12000
    prefill_window: 1024
    recompute: qts
    recompute_budget: 7840
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
