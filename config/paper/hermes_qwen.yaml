# FrameBlend on HERMES and Qwen2.5-VL-7B, as the paper runs RVS-Ego. For its other benchmarks:
#   OVO-Bench  --prefill-window 4096 --hermes-retrieve-tokens 4096
#   RVS-Movie  --prefill-window 512
/**:
  ros__parameters:
    model: Qwen/Qwen2.5-VL-7B-Instruct
    memory: hermes
    cache_budget: 6000
    hermes_reindex: lazy
    repetition_penalty: 1.1
    hermes_retrieve_tokens: 2048
    prefill_window: 512
    recompute: qts
    recompute_budget: 7840
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
