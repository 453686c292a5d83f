# FrameBlend on HERMES and LLaVA-OneVision-7B, as the paper runs RVS-Ego. For its other benchmarks:
#   OVO-Bench  --prefill-window 1024 --hermes-retrieve-tokens 4096
#   RVS-Movie  --prefill-window 512
#   Video-MME  --prefill-window 512 --hermes-retrieve-tokens 4096 --hermes-reindex eager
#   MLVU       --prefill-window 512 --hermes-retrieve-tokens 4096 --hermes-reindex eager
#   EgoSchema  --prefill-window 1024 --hermes-retrieve-tokens 4096 --hermes-reindex eager
/**:
  ros__parameters:
    model: llava-hf/llava-onevision-qwen2-7b-ov-hf
    memory: hermes
    cache_budget: 6000
    hermes_reindex: lazy
    repetition_penalty: 1.1
    hermes_retrieve_tokens: 2048
    prefill_window: 1024
    recompute: qts
    recompute_budget: 7840
    # Our additions, off.
    scene_index: none
    focus_context: false
    recent_frames: 0
    merge_still_frames: false
