uint32 id
# Empty means unknown.
string category
float32 confidence
# The likeliest categories, best first, and their probabilities.
string[] categories
float32[] scores
