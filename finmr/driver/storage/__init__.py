"""The file systems that hold a job's input and output."""
