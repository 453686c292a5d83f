uint8 APPEARED=0   # the sighting is only its first frame
uint8 GONE=1       # the sighting is whole, and its evidence is its clearest frame

std_msgs/Header header
string thing       # as the watch names it
uint8 event
Sighting sighting
