uint8 OK=0
uint8 NOT_READY=1    # the model is not loaded
uint8 NO_FRAMES=2    # nothing has been seen, or nothing between since and until
uint8 BAD_REQUEST=3
uint8 BUSY=4         # too many questions are waiting
uint8 CANCELLED=5
uint8 FAILED=6

# The verdict is about the thing that was asked about, whatever the text says of it.
uint8 NO_VERDICT=0   # the question names no thing, or looking is off
uint8 SEEN=1
uint8 NOT_SEEN=2     # the span was watched, and the thing was not found. There is no evidence
uint8 UNSURE=3       # a weak match, a span that was largely unwatched, or a stale camera

std_msgs/Header header
string question
string text
uint8 status
string message       # the reason, when the status is not OK
Evidence[] evidence  # best first
Latency latency
uint32 frames        # sampled in the mission so far
Span covered         # the part of the mission that the answer was drawn from
Span[] gaps          # parts of that with no frames
bool camera_stale    # no usable frames are arriving, so the answer may be out of date
uint8 verdict
float32 confidence   # the chance, 0 to 1, that the thing was there
bool has_value
float64 value        # a count, or seconds
string understood    # how the question was read, in one line
string thing         # that it was about. Pass it as the next question's subject
