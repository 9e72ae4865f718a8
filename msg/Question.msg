# An object that the robot would like to be told about.
uint32 id
# The name that it doubts. Empty means unknown.
string category
float32 confidence
# Up to three guesses at its name that rest on no lesson, best first, and their probabilities.
string[] suggestions
float32[] suggestion_scores
