"""The built-in arm and camera. It shares no formula with the learners."""
