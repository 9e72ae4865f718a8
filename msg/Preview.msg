# What the teacher's page shows, at most ten times a second.
std_msgs/Header header
uint32 width
uint32 height
uint8[] jpeg
Outline[] outlines
string problem
