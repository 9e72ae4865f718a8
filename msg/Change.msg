# One line of the memory's history.
uint64 id
# UTC, ISO 8601.
string time
# teach, correct, reject, import, forget, rename, remove, merge, restore, undo or redo.
string kind
string description
# How many it named or retracted.
uint32 lessons
bool undone
# It was made in another memory, and came with a merge.
bool merged
