//! Writes a Python script that repeats one recorded Triton launch.
