# ttft_ms and total_ms run from the engine taking the question, after queue_ms.

std_msgs/Header header
float32 queue_ms
float32 retrieve_ms
float32 recompute_ms
float32 ttft_ms  # to the first token
float32 total_ms
uint32 tokens
