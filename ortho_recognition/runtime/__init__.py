"""The process itself: compiled loops, threads, the allocator and stop signals."""
