# Something in the memory for a person to look at: suspect, confusable or damaged.
string kind
string message
# The first few of the lessons that are in doubt, and of those that they were compared with.
Lesson[] lessons
Lesson[] others
