"""`make bench`: whole-process timings, each against a baseline from the same run."""
