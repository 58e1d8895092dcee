"""Evaluation over HTTP: uploads go to disk, and each run is a job in a process of its own."""
